package console

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
)

// Access says who may pass a [Gate].
type Access struct {
	// Token is empty if none is needed.
	Token string
	// Hosts are the names under which the port is reached, beside localhost and IP addresses.
	Hosts []string
}

// Gate keeps other sites, and those without the token, away from handlers.
// The zero value asks for no token.
type Gate struct{ access atomic.Pointer[Access] }

// Set changes who may pass.
func (g *Gate) Set(access Access) { g.access.Store(&access) }

// Nothing may be loaded, framed or sent anywhere else, and no script may turn text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

var safetyHeaders = map[string]string{
	"Content-Security-Policy":      contentPolicy,
	"X-Content-Type-Options":       "nosniff",
	"Referrer-Policy":              "same-origin",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Cache-Control":                "no-store",
}

// Pages guards what a browser uses.
func (g *Gate) Pages(next http.Handler) http.Handler { return g.guard(next, false) }

// Scrapes guards what programs fetch under whatever name they have discovered:
// with the token, any Host will do.
func (g *Gate) Scrapes(next http.Handler) http.Handler { return g.guard(next, true) }

func (g *Gate) guard(next http.Handler, anyHost bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range safetyHeaders {
			w.Header().Set(name, value)
		}
		access := cmp.Or(g.access.Load(), &Access{})
		switch {
		case (!anyHost || access.Token == "") && !access.knowsHost(r.Host):
			http.Error(w, "this host name is not known: use localhost or an IP address, or add the name to admin_hosts", http.StatusForbidden)
		case isCrossSite(r):
			http.Error(w, "requests from other sites are refused", http.StatusForbidden)
		case access.Token != "" && !access.admits(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="pgmoat: any user name, and the admin token as the password", charset="UTF-8"`)
			http.Error(w, "send the admin token as a Bearer token, or as the password of any user", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knowsHost stops DNS rebinding, in which another site's name comes to point here.
func (a *Access) knowsHost(hostAndPort string) bool {
	host := hostOf(hostAndPort)
	if _, err := netip.ParseAddr(host); err == nil {
		return true
	}
	named := func(name string) bool { return strings.EqualFold(hostOf(name), host) }
	return named("localhost") || slices.ContainsFunc(a.Hosts, named)
}

func hostOf(hostAndPort string) string {
	return strings.TrimSuffix((&url.URL{Host: hostAndPort}).Hostname(), ".")
}

// isCrossSite lets another site do one thing only: link to the front page.
func isCrossSite(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		if from, err := url.Parse(origin); err != nil || !strings.EqualFold(from.Host, r.Host) {
			return true
		}
	}
	switch r.Header.Get("Sec-Fetch-Site") {
	case "", "none", "same-origin":
		return false
	}
	return r.Method != http.MethodGet || r.URL.Path != "/" || r.Header.Get("Sec-Fetch-Dest") != "document"
}

func (a *Access) admits(r *http.Request) bool {
	_, given, _ := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(token)
	}
	have, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(a.Token))
	return subtle.ConstantTimeCompare(have[:], want[:]) == 1
}
