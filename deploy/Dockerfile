# Build from the top of the repository: docker build -f deploy/Dockerfile -t streamids .
FROM python:3.13-slim AS build
COPY pyproject.toml README.md deploy/requirements.txt /source/
COPY streamids /source/streamids
RUN python -m venv --without-pip /opt/streamids \
 && pip --python /opt/streamids/bin/python install --no-cache-dir --no-deps \
    --requirement /source/requirements.txt /source

FROM python:3.13-slim
COPY --from=build /opt/streamids /opt/streamids
# /tmp holds the compilation cache, and is all that must be writable.
ENV PATH=/opt/streamids/bin:$PATH XDG_CACHE_HOME=/tmp/cache
USER 10001:10001
EXPOSE 8420 9420
ENTRYPOINT ["streamids"]
CMD ["worker"]
