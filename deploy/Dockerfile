# An image that holds lockspy and nothing else. From the top of the repository:
#   make dist && docker build -f deploy/Dockerfile -t lockspy dist
FROM scratch
ARG TARGETARCH
COPY ${TARGETARCH}/bin/lockspy ${TARGETARCH}/bin/lockspy-probe /usr/bin/
ENV PATH=/usr/bin
ENTRYPOINT ["lockspy"]
CMD ["scan"]
