ARG PYTHON_IMAGE=python:3.13-slim

FROM ${PYTHON_IMAGE} AS wheel
WORKDIR /source
COPY requirements.lock .
RUN pip install --no-cache-dir --constraint requirements.lock hatchling
COPY pyproject.toml README.md LICENSE ./
COPY libs libs
COPY services services
RUN python -m hatchling build --target wheel

FROM ${PYTHON_IMAGE}
WORKDIR /opt/tokenless
# The lock pins the development tools too, so it constrains the list and is not the list.
COPY pyproject.toml requirements.lock ./
RUN python -c 'import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
        print(*project["dependencies"], *project["optional-dependencies"]["suite"], sep="\n")' > requirements.txt \
    && pip install --no-cache-dir --constraint requirements.lock --requirement requirements.txt \
    && useradd --uid 10001 --home-dir /var/lib/tokenless tokenless \
    && install -d -o tokenless -g tokenless -m 700 /var/lib/tokenless
COPY --from=wheel /source/dist dist
RUN pip install --no-cache-dir --no-deps dist/*.whl
COPY --chown=10001 infra/proxy.py .

USER 10001:10001
ENV TOKENLESS_DATA_DIR=/var/lib/tokenless TOKENLESS_HTTP_BIND=0.0.0.0 TOKENLESS_HTTP_PORT=8080
# The image has no curl, and starting Python this often would cost more than an idle service does.
HEALTHCHECK --interval=3s --timeout=5s --start-period=60s CMD ["bash", "-c", \
    "exec 3<>/dev/tcp/127.0.0.1/8080 && printf 'GET /healthz HTTP/1.0\\r\\n\\r\\n' >&3 && grep -q '^HTTP/1.. 200' <&3"]
ENTRYPOINT ["tokenless", "service"]
