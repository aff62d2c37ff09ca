package proxy

import (
	"strings"
	"testing"
)

func TestUpstreamsAreSafeUnlessToldOtherwise(t *testing.T) {
	for _, c := range []struct {
		text           string
		allowPlaintext bool
		want           string
	}{
		{"127.0.0.1:5433", false, "tcp 127.0.0.1:5433 disable"},
		{"[::1]:5433", false, "tcp [::1]:5433 disable"},
		{"localhost", false, "tcp localhost:5432 disable"},
		{"db.example:5432", false, "tcp db.example:5432 verify-full"},
		{"db.example:5432", true, "tcp db.example:5432 prefer"},
		{"postgresql://db.example/?sslmode=require&sslnegotiation=direct", false, "tcp db.example:5432 require"},
		{"postgres://db.example?sslrootcert=system", true, "tcp db.example:5432 verify-full"},
		{"/no/such/dir", false, "unix /no/such/dir/.s.PGSQL.5432 disable"},
		{"/no/such/dir/.s.PGSQL.6000", false, "unix /no/such/dir/.s.PGSQL.6000 disable"},
		{"postgres://?host=/no/such/dir&port=6000", false, "unix /no/such/dir/.s.PGSQL.6000 disable"},

		{"postgres://db.example?sslmode=prefer", false, "set allow_plaintext: true"},
		{"postgres://db.example?sslmode=verify", false, `sslmode "verify" is unknown`},
		{"postgres://db.example?ssl_mode=require", false, `"ssl_mode" is not supported`},
		{"postgres://db.example?sslrootcert=none.pem", false, "conf/none.pem"},
		{"postgres://db.example?sslcert=a.pem", false, "both sslcert and sslkey"},
		{"postgres://localhost?sslmode=disable&sslrootcert=system", false, "remove one or the other"},
		{"postgres://app:planted@db.example/shop", false, "each client sends its own"},
		{"postgres://app:planted@db.example:port", false, "must be one host:port"},
		{"host=db.example password=planted", false, "must be one host:port"},
		{"a.example:5432,b.example:5432", false, "one pgmoat in front of each"},
		{"postgres://a.example,b.example/?sslmode=require", false, "one pgmoat in front of each"},
		{"postgres://?host=a.example,b.example", false, "one pgmoat in front of each"},
		{"postgres://?host=a.example%2Cb.example", false, "one pgmoat in front of each"},
		{"postgres://?host=a.example&host=b.example", false, "one pgmoat in front of each"},
		{"postgres://a.example?port=5432,5433", false, "one pgmoat in front of each"},
		{"postgres://db.example?sslmode=verify-ca", false, "no sslrootcert"},
		{"postgres://db.example?sslmode=verify-ca&sslrootcert=", false, "no sslrootcert"},
		{"postgres://db.example?sslmode=verify-ca&sslrootcert=system", false, "only with sslmode=verify-full"},
		{"postgres://db.example?sslmode=require&sslrootcert=system", false, "only with sslmode=verify-full"},
		{"5432", false, "write 127.0.0.1:5432"},
		{"db.example:99999", false, "not a number up to 65535"},
	} {
		var got string
		if upstream, err := ParseUpstream(c.text, "conf", c.allowPlaintext); err != nil {
			got = err.Error()
		} else {
			got = upstream.Network + " " + upstream.Address + " " + upstream.SSLMode
		}
		if !strings.Contains(got, c.want) || strings.Contains(got, "planted") {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}

func FuzzUpstream(f *testing.F) {
	f.Add("postgres://db.example:5432?sslmode=disable")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "cert") || strings.Contains(text, "%") {
			return // it could name any file
		}
		if u, err := ParseUpstream(text, ".", false); err == nil && u.Network == "tcp" && !IsLoopback(u.Address) && (u.tls == nil || u.tlsOptional()) {
			t.Fatalf("%q permits plaintext", text)
		}
	})
}
