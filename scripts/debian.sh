# shellcheck shell=sh
# Functions for Debian's packages, shared by the scripts beside this one.

has() {
	command -v "$1" >/dev/null
}

can_apt_install() {
	has apt-get && [ "$(id -u)" = 0 ]
}

apt_install() {
	echo "Installing Debian's $*" >&2
	apt-get -qq update
	DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends -o DPkg::Lock::Timeout=300 "$@" >/dev/null
}

# apt_unpack DIR PACKAGE puts a package, and whatever it needs that is not
# installed, under DIR/root. It needs no privileges and changes nothing outside DIR.
apt_unpack() {
	echo "Unpacking Debian's $2 into $1" >&2
	mkdir -p "$1/apt/lists/partial" "$1/apt/archives/partial"
	cat >"$1/apt/apt.conf" <<-CONF
		Dir::State::Lists "$1/apt/lists";
		Dir::Cache "$1/apt";
		Debug::NoLocking "true";
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
	CONF
	apt-get -qq -c "$1/apt/apt.conf" update
	apt-get -qq -c "$1/apt/apt.conf" install --download-only --reinstall --no-install-recommends "$2" >/dev/null
	for archive in "$1"/apt/archives/*.deb; do
		dpkg-deb --extract "$archive" "$1/root"
	done
	rm -r "$1/apt"
}
