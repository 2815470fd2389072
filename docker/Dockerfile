# From the repository's root: docker build -f docker/Dockerfile -t taskcell .
FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/taskcell \
 && /opt/taskcell/bin/pip install --no-cache-dir --constraint /source/constraints.txt \
    "/source[ai,data,node,postgres]"

FROM python:3.13-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends libseccomp2 \
 && rm -r /var/lib/apt/lists \
 && install --directory --owner 10001 --group 10001 --mode 700 /var/lib/taskcell
COPY --from=build /opt/taskcell /opt/taskcell
ENV PATH=/opt/taskcell/bin:$PATH TASKCELL_HOME=/var/lib/taskcell
USER 10001:10001
EXPOSE 7411
ENTRYPOINT ["taskcell"]
CMD ["--help"]
