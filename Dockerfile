# Untested: this file has never been built. docs/deployment.md says what has been tested.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/evalsite \
    && /opt/evalsite/bin/pip install --no-cache-dir --constraint /source/requirements.txt /source

FROM python:3.11-slim
COPY --from=build /opt/evalsite /opt/evalsite
RUN useradd --create-home evalsite
USER evalsite
WORKDIR /home/evalsite
ENV PATH=/opt/evalsite/bin:$PATH EVALSITE_HOME=/home/evalsite/data
RUN mkdir data
EXPOSE 8000
ENTRYPOINT ["evalsite"]
CMD ["serve", "--host", "0.0.0.0", "--no-link"]
