#!/usr/bin/env bash
# Writes a tarball for this machine to dist/, and a Debian package where dpkg-deb is installed.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

# Without a tag, the version sorts by the commit's time.
version=${VERSION:-$(git describe --tags --match 'v[0-9]*' 2>/dev/null || TZ=UTC git log -1 --format=0.0.0+%cd.%h --date=format-local:%Y%m%d%H%M%S)}
version=${version#v}
name=pgmoat-$version-$(go env GOOS)-$(go env GOARCH)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
prefix=$work/$name

mkdir -p dist "$prefix"/{bin,lib/systemd/system} \
	"$prefix"/share/{man/man1,doc/pgmoat/deploy,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
go build -ldflags "-s -X main.version=$version" -o "$prefix/bin/" ./cmd/pgmoat ./cmd/pgmoat-lab
for program in pgmoat pgmoat-lab; do
	"$prefix/bin/$program" completion bash >"$prefix/share/bash-completion/completions/$program"
	"$prefix/bin/$program" completion zsh >"$prefix/share/zsh/site-functions/_$program"
	"$prefix/bin/$program" completion fish >"$prefix/share/fish/vendor_completions.d/$program.fish"
done
gzip -9n <deploy/pgmoat.1 >"$prefix/share/man/man1/pgmoat.1.gz"
ln -s pgmoat.1.gz "$prefix/share/man/man1/pgmoat-lab.1.gz"
sed s,/usr/bin/,/usr/local/bin/, deploy/pgmoat.service >"$prefix/lib/systemd/system/pgmoat.service"
cp -R ./*.md LICENSE docker-compose.yml docs "$prefix/share/doc/pgmoat/"
cp deploy/*.yml "$prefix/share/doc/pgmoat/deploy/"
tar -C "$work" --owner=0 --group=0 -czf "dist/$name.tar.gz" "$name"
echo "dist/$name.tar.gz"

command -v dpkg-deb >/dev/null || exit 0
root=$work/package
architecture=$(dpkg --print-architecture)
mkdir -p "$root"/{DEBIAN,etc/pgmoat,etc/logrotate.d}
mv "$prefix" "$root/usr"
mv "$root"/usr/share/zsh/{site-functions,vendor-completions}
install -m 644 deploy/pgmoat.service "$root/usr/lib/systemd/system/"
install -m 644 deploy/debian/logrotate "$root/etc/logrotate.d/pgmoat"
(cd "$root/etc/pgmoat" && "$root/usr/bin/pgmoat" policy init >policy.yaml)
printf '%s\n' /etc/pgmoat/policy.yaml /etc/logrotate.d/pgmoat >"$root/DEBIAN/conffiles"
install -m 755 deploy/debian/postinst.sh "$root/DEBIAN/postinst"
install -m 755 deploy/debian/prerm.sh "$root/DEBIAN/prerm"
cat >"$root/DEBIAN/control" <<CONTROL
Package: pgmoat
Version: $version
Architecture: $architecture
Maintainer: The pgmoat project
Installed-Size: $(du -sk "$root" | cut -f1)
Depends: libc6 (>= $(getconf GNU_LIBC_VERSION | cut -d' ' -f2)), passwd
Recommends: ca-certificates, logrotate
Section: database
Priority: optional
Description: firewall for PostgreSQL's wire protocol
 It reads each statement, scores it for SQL injection, predicts its run time,
 and blocks, throttles or logs it as a policy says.
CONTROL
dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/pgmoat_${version}_$architecture.deb" >/dev/null
echo "dist/pgmoat_${version}_$architecture.deb"
