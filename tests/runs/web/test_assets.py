import re
from zlib import crc32


def test_styles_and_scripts_are_compressed_and_kept_until_they_change(client_of, viewer):
    client = client_of(viewer)
    page = client.get("/").text
    addresses = re.findall(r'"(/static/[^"]+\.(?:css|js)[^"]*)"', page)
    assert len(addresses) > 2
    for address in addresses:
        reply = client.get(address)
        assert address.endswith(f"?{crc32(reply.getvalue()):08x}")
        assert "immutable" in reply["Cache-Control"]
        assert client.get(address, HTTP_ACCEPT_ENCODING="gzip")["Content-Encoding"] == "gzip"
