"""Where a model's calls go and with which credentials, worked out without loading litellm."""

import os
import re

from judges.core.digest import digest
from judges.core.llm.host import Route
from judges.core.llm.prices import listed_provider
from judges.core.llm.scripted import is_scripted, script_path

_OPENAI = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
_AWS_REGION = ("AWS_REGION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION")
# litellm reads most providers' addresses from PROVIDER_API_BASE or PROVIDER_BASE_URL. These read
# other variables too. A server with no address of its own falls back on OpenAI's.
_OTHER_VARIABLES = {
    "aiohttp_openai": _OPENAI,
    "bedrock": ("AWS_BEDROCK_RUNTIME_ENDPOINT", *_AWS_REGION),
    "bedrock_mantle": ("BEDROCK_MANTLE_REGION", *_AWS_REGION),
    "cloudflare": ("CLOUDFLARE_ACCOUNT_ID",),
    "custom_openai": _OPENAI,
    "databricks": ("DATABRICKS_HOST",),
    "datarobot": ("DATAROBOT_ENDPOINT",),
    "fireworks_ai": ("FIREWORKS_ACCOUNT_ID",),
    "friendliai": ("FRIENDLI_API_BASE",),
    "gradient_ai": ("GRADIENT_AI_AGENT_ENDPOINT",),
    "hosted_vllm": _OPENAI,
    "huggingface": ("HF_API_BASE",),
    "litellm_proxy": _OPENAI,
    "lm_studio": _OPENAI,
    "meta_llama": ("LLAMA_API_BASE",),
    "mistral": ("MISTRAL_AZURE_API_BASE",),
    "sagemaker": _AWS_REGION,
    "snowflake": ("SNOWFLAKE_ACCOUNT_ID",),
    "tensormesh": ("TENSORMESH_SERVERLESS_BASE_URL",),
    "vertex_ai": ("VERTEXAI_PROJECT", "VERTEXAI_LOCATION", "VERTEX_PROJECT", "VERTEX_LOCATION"),
    "vispark": ("VISPARK_LAB_API_BASE",),
    "volcengine": ("ARK_API_BASE",),
    "watsonx": ("WATSONX_URL", "WX_URL", "WML_URL", "WATSONX_REGION", "WX_REGION"),
}
_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_PROFILE_NAME", "AWS_ROLE_NAME")
_CLOUD_CREDENTIALS = {
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK", *_AWS_KEYS),
    "sagemaker": _AWS_KEYS,
    "vertex_ai": ("VERTEXAI_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS"),
}
_OTHER_KEYS = {
    "azure": ("AZURE_OPENAI_API_KEY", "AZURE_AD_TOKEN", "AZURE_CLIENT_ID"),
    "gemini": ("GOOGLE_API_KEY",),
    "huggingface": ("HF_TOKEN",),
    "meta_llama": ("LLAMA_API_KEY",),
    "mistral": ("MISTRAL_AZURE_API_KEY",),
    "openrouter": ("OR_API_KEY",),
    "perplexity": ("PERPLEXITYAI_API_KEY",),
}
# What tells one of a provider's APIs from another, as in `ollama_chat`.
_VARIANT = re.compile(r"^text-completion-|_(chat|text|converse|beta)$|(?<=^vertex_ai)-.*")


def provider_settings(route: Route) -> dict[str, str]:
    """The variables set in this process that decide where the route's calls go, and as whom.

    Each maps to a hash of its value. Two processes for which this is equal make the same calls.
    """
    names = route.variables
    is_elsewhere = route.base_url and not has_own_credentials(route.model)
    if not (route.key_variable or is_elsewhere or is_scripted(route.model)):
        names += [name for provider in _providers(route.model) for name in _credentials(provider)]
    return {name: digest(value) for name, value in (_addresses(route) | _set(names)).items()}


def has_own_credentials(model: str) -> bool:
    """Whether its provider signs in with a cloud account's credentials rather than a key."""
    return _providers(model)[0] in _CLOUD_CREDENTIALS


def identity(route: Route) -> str:
    """A hash of what would answer: the model and its address, or a script's text."""
    if is_scripted(route.model):
        try:
            return digest(route.model, script_path(route.model).read_bytes().hex())
        except OSError:
            return digest(route.model)
    return digest(route.model, route.base_url or _addresses(route))


def _addresses(route: Route) -> dict[str, str]:
    if route.base_url or is_scripted(route.model):
        return {}
    names = [name for provider in _providers(route.model) for name in _variables(provider)]
    if os.environ.get("USE_LITELLM_PROXY", "").lower() == "true":
        names += ["USE_LITELLM_PROXY", "LITELLM_PROXY_API_BASE"]
    return _set(names)


def _set(names: list[str]) -> dict[str, str]:
    return {name: value for name in names if (value := os.environ.get(name))}


def _providers(model: str) -> list[str]:
    """Where litellm may send the model. A name that it does not list could go to either of two."""
    provider = model.partition("/")[0] if "/" in model else listed_provider(model)
    return [_VARIANT.sub("", provider)] if provider else ["openai", "anthropic"]


def _variables(provider: str) -> list[str]:
    return [*_usual(provider, "API_BASE", "BASE_URL"), *_OTHER_VARIABLES.get(provider, ())]


def _credentials(provider: str) -> list[str]:
    usual = _usual(provider, "API_KEY", "API_TOKEN", "AUTH_TOKEN", "ORGANIZATION")
    return [*usual, *_CLOUD_CREDENTIALS.get(provider, ()), *_OTHER_KEYS.get(provider, ())]


def _usual(provider: str, *endings: str) -> list[str]:
    name = provider.upper().replace("-", "_")
    stems = {name, name.removesuffix("_AI"), name.replace("_", "")}
    return [f"{stem}_{ending}" for stem in stems for ending in endings]
