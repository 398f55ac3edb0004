FROM python:3.12-slim AS build
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheels /source

FROM python:3.12-slim
COPY --from=build /wheels /wheels
RUN pip install --no-cache-dir /wheels/*.whl && useradd --create-home mlmoc
USER mlmoc
WORKDIR /home/mlmoc
EXPOSE 5006
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:5006/health', timeout=5)"]
# Inside a container it must listen on every interface. Publish it with -p 127.0.0.1:5006:5006 to keep it private.
ENTRYPOINT ["mlmoc", "serve", "--address", "0.0.0.0", "--no-browser"]
