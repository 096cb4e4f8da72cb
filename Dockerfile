# docker build --tag REGISTRY/fairlead:0.2.0 .
FROM mambaorg/micromamba:2 AS build
USER root
WORKDIR /src
# The tools come first, so that a change to the sources reuses their layer.
COPY environment.yml ./
COPY hack/lib.sh hack/
RUN bash -c 'source hack/lib.sh && use_environment' hack/lib.sh
COPY . .
RUN hack/build.sh fairlead && hack/image-root.sh /image

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin
USER 65532:65532
ENTRYPOINT ["/usr/bin/fairlead"]
