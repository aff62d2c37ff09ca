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
	// ControlToken also lets its holder cancel and close sessions. If it is empty, nobody may.
	ControlToken string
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

// door is a kind of handler.
type door uint8

const (
	pages door = iota
	scrapes
	controls
)

// Pages guards what a browser uses.
func (g *Gate) Pages(next http.Handler) http.Handler { return g.guard(next, pages) }

// Scrapes guards what programs fetch under whatever name they have discovered:
// with the token, any Host will do.
func (g *Gate) Scrapes(next http.Handler) http.Handler { return g.guard(next, scrapes) }

// Controls guards what changes something.
func (g *Gate) Controls(next http.Handler) http.Handler { return g.guard(next, controls) }

func (g *Gate) guard(next http.Handler, kind door) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range safetyHeaders {
			w.Header().Set(name, value)
		}
		access := cmp.Or(g.access.Load(), &Access{})
		switch {
		case (kind != scrapes || access.Token == "") && !access.knowsHost(r.Host):
			http.Error(w, "this host name is not known: use localhost or an IP address, or add the name to admin_hosts", http.StatusForbidden)
		case isCrossSite(r):
			http.Error(w, "requests from other sites are refused", http.StatusForbidden)
		case kind == controls && access.ControlToken == "":
			reply(w, nil, &problem{http.StatusForbidden, "nobody may cancel or close sessions: set control_token_file in the policy"})
		case kind == controls && !holds(r, access.ControlToken):
			reply(w, nil, &problem{http.StatusForbidden, "this needs the token of control_token_file, which is not the admin token"})
		case access.Token != "" && !holds(r, access.Token) && !holds(r, access.ControlToken):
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

func holds(r *http.Request, token string) bool {
	_, given, _ := r.BasicAuth()
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(bearer)
	}
	have, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return token != "" && subtle.ConstantTimeCompare(have[:], want[:]) == 1
}
