FROM python:3.12-slim AS build
# hdbscan has no wheel for Linux on Arm, as under Docker on Apple silicon. Only this stage needs the compiler.
RUN apt-get update && apt-get install -y --no-install-recommends build-essential
COPY . /source
RUN python -m venv /opt/mlmoc && /opt/mlmoc/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /opt/mlmoc /opt/mlmoc
ENV PATH="/opt/mlmoc/bin:$PATH"
RUN useradd --create-home mlmoc
USER mlmoc
WORKDIR /home/mlmoc
EXPOSE 5006
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:5006/health', timeout=5)"]
# Inside a container it must listen on every interface. Publish it with -p 127.0.0.1:5006:5006 to keep it private.
ENTRYPOINT ["mlmoc", "serve", "--address", "0.0.0.0", "--no-browser"]
