# From the repository's root: docker build -f docker/Dockerfile -t chat2responses .
ARG BASE=debian:12-slim

FROM ${BASE} AS build
COPY config/debian/build-packages /
RUN apt-get update -qq && DEBIAN_FRONTEND=noninteractive xargs -a /build-packages \
    apt-get install -y -qq --no-install-recommends cmake gcc ninja-build pkg-config >/dev/null
COPY . /source
RUN cmake -S /source -B /build -G Ninja -DBUILD_TESTING=OFF \
    && cmake --build /build \
    && cmake --install /build --prefix /usr --strip \
    && sh /source/docker/gather /usr/bin/chat2responses /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV PATH=/usr/bin C2R_LISTEN=0.0.0.0:8080
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s CMD ["chat2responses", "health"]
ENTRYPOINT ["chat2responses"]
CMD ["serve"]
