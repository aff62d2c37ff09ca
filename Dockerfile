FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /pgmoat ./cmd/pgmoat

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /pgmoat /usr/bin/pgmoat
RUN install -d -o 10001 -g 10001 /var/lib/pgmoat
USER 10001:10001
ENV PGMOAT_LISTEN=0.0.0.0:6543 PGMOAT_ADMIN=127.0.0.1:9543
EXPOSE 6543
# The image has no HTTP client, so bash makes the request.
HEALTHCHECK --interval=5s --timeout=3s CMD ["bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/${PGMOAT_ADMIN##*:} && printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3 && grep -q '^ready' <&3"]
ENTRYPOINT ["pgmoat"]
CMD ["serve"]
