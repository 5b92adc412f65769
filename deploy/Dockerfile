# From the top of the checkout: docker build --file deploy/Dockerfile --tag feedline .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/feedline \
    && /opt/feedline/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home feedline && install --directory --owner feedline --mode 700 /data
COPY --from=build /opt/feedline /opt/feedline
ENV PATH=/opt/feedline/bin:$PATH FEEDLINE_HOST=0.0.0.0 FEEDLINE_DATA_DIR=/data
USER 10001
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/readyz')"]
ENTRYPOINT ["feedline"]
CMD ["serve"]
