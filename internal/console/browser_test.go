package console_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pgmoat/pgmoat/internal/daemon"
	"github.com/pgmoat/pgmoat/internal/testkit/browsertest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

const markup = `<img id=planted src=x onerror=alert(1)>`

func TestEveryPageShowsMarkupAsText(t *testing.T) {
	s := newSite(t, `events: {tags: [route], raw_text: true}
rules:
  - {name: reports, when: {min_predicted_time: 20ms}, action: throttle, concurrency: 2}
  - {name: injection, unless: {multiple_statements: true}}`)
	role, escaped := markup+s.database+"\u202e", strings.ReplaceAll(url.QueryEscape(markup), "+", "%20")
	if err := s.server.Exec(t.Context(), s.database, `CREATE ROLE "`+role+`" LOGIN SUPERUSER PASSWORD 'x'`); err != nil {
		t.Fatal(err)
	}
	conn := pgtesting.Connect(t, "postgres://"+url.UserPassword(role, "x").String()+"@"+s.Addr()+"/"+s.database+"?application_name="+escaped)
	hostile := `SELECT name AS "` + markup + `" FROM users WHERE name = '' OR '1'='1' /*route='` + escaped + `'*/`
	for range 3 {
		s.send(conn, `SELECT pg_sleep(0.05) AS "`+markup+`"`)
		s.send(conn, "SELECT count(*) FROM generate_series(1, 100000)")
	}
	s.send(conn, "SELECT 1; "+attack)
	s.send(conn, hostile)
	event := s.AwaitEvent("event.action", "query-blocked")

	role = strings.Replace(role, "\u202e", `\u{202e}`, 1) // it would reverse what follows
	b := browsertest.Start(t)
	b.Open(s.url)
	for _, page := range []struct{ name, path, selector, text string }{
		{"overview", "", "code", markup},
		{"alerts", "alerts", ".rows bdi", role},
		{"event", "events/" + event.Get("event.id"), "dd", markup},
		{"incidents", "incidents", ".through", "1 of 2 attempts got through"},
		{"incident", "incidents/" + event.Get("pgmoat.incident.id"), "h1", role},
		{"clients", "clients", "td", role},
		{"timing", "timing", "td code", "<img"},
		{"model", "model", "td", "%"},
		{"try", "try/" + event.Get("event.id"), "pre", markup},
	} {
		browsertest.Eval[string](b, "location.hash = '#/"+page.path+"'")
		b.AwaitText(page.selector, page.text)
		b.Await("[...document.images].every(image => image.complete && image.naturalWidth > 0)")
		if browsertest.Eval[bool](b, "!!document.querySelector('#planted')") {
			t.Errorf("markup became an element of the page %s", page.name)
		}
		b.CheckLayout(page.name)
	}
	if faults := b.Faults(); len(faults) > 0 {
		t.Errorf("errors in the pages: %q", faults)
	}
	if !browsertest.Eval[bool](b, "(() => { try { document.body.innerHTML = '<b>'; return false } catch { return true } })()") {
		t.Error("the content policy lets a script write markup")
	}
}

func TestAnAnalystWithAKeyboardAndTheToken(t *testing.T) {
	const token = "0123456789abcdef"
	s := newSite(t, "", func(o *daemon.Options) { o.AdminToken = token })
	conn, b := s.connect(), browsertest.Start(t)
	press := func(keys string) {
		t.Helper()
		browsertest.Run(b, chromedp.KeyEvent(keys))
	}
	tabTo := func(selector string) {
		t.Helper()
		for range 40 {
			if press(kb.Tab); browsertest.Eval[bool](b, "document.activeElement.matches(`"+selector+"`)") {
				return
			}
		}
		t.Fatalf("Tab does not reach %s", selector)
	}

	b.Open(strings.Replace(s.url, "//", "//anyone:"+token+"@", 1))
	b.AwaitText("#status", "NORMAL")
	s.send(conn, attack)
	b.AwaitText("#status", "CRITICAL")
	tabTo(`[href="#/alerts"]`)
	press(kb.Enter)
	b.AwaitText(".rows", "listening")
	tabTo("[type=search]")
	press("users")
	b.Await("document.querySelectorAll('.rows li').length === 1 && location.hash.endsWith('q=users')")

	// A new alert does not take the focus from an old one.
	tabTo(".rows a")
	s.send(conn, "SELECT name FROM users WHERE name = 'x' UNION SELECT passwd FROM pg_shadow --'")
	b.AwaitText(".rows", "UNION")
	press(kb.Enter)
	b.AwaitText("pre mark", "OR")
	b.AwaitText("pre", "pgmoat policy allow "+s.PolicyFile)

	tabTo(`[href="#/try"]`)
	press(kb.Enter)
	b.AwaitText("h1", "Try")
	tabTo("textarea")
	press("SELECT 'é' FROM t WHERE id = 1 OR 1=1" + kb.Tab + kb.Enter)
	b.Await("document.querySelector('mark')?.textContent.trim() === 'OR 1=1'")
	b.AwaitText("#flipped", "BLOCK")
	for range browsertest.Eval[int](b, "document.querySelectorAll('.features :checked').length") {
		tabTo(".features :checked")
		press(" ")
	}
	b.AwaitText("#flipped", "ALLOW")

	s.Stop(t.Context())
	b.AwaitText("#status", "UNKNOWN")
}
