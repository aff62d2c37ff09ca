package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/pgmoat/pgmoat/internal/testkit/browsertest"
	"github.com/pgmoat/pgmoat/internal/testkit/daemontest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// visit opens a page of the console in a browser of its own.
func (s *site) visit(path string) *browsertest.Browser {
	s.t.Helper()
	b := browsertest.Start(s.t)
	b.Open(s.url + "/#/" + path)
	return b
}

func (s *site) visitIncident() *browsertest.Browser {
	s.t.Helper()
	return s.visit("incidents/" + s.list("incidents")[0].Get("id"))
}

// fill replaces a field's text, as pasting does.
func fill(b *browsertest.Browser, selector, text string) {
	browsertest.Eval[bool](b, fmt.Sprintf("(field => (field.focus(), field.value = %q, field.dispatchEvent(new Event('input', {bubbles: true}))))(document.querySelector(%q))", text, selector))
}

func awaitCount(b *browsertest.Browser, selector string, n int) {
	b.Await(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, n))
}

func TestTheTimelineKeepsWhatGotThroughInOrder(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mode: monitor")
	conn := s.connect()
	failing := func(n int) string { return fmt.Sprintf("SELECT no_%c FROM users WHERE name = '' OR '1'='1'", 'a'+n) }
	for n := range 20 {
		s.send(conn, failing(n))
	}
	s.send(conn, attack)
	s.send(conn, failing(0))
	b := s.visitIncident()
	b.AwaitText(".rows", "ran once, 3 rows")
	b.Await("[...document.querySelectorAll('.rows time')].map(t => Date.parse(t.dateTime)).every((t, i, all) => i === 0 || all[i - 1] <= t)")
	b.CheckLayout("timeline")
}

func TestAnIncidentOwnsUpToAWriteThatRan(t *testing.T) {
	t.Parallel()
	s := newSite(t, "rules: [{name: writes, when: {statement: [update]}, action: log}]")
	conn := s.connect()
	s.send(conn, attack)
	s.send(conn, "UPDATE users SET password = 'x'")
	b := s.visitIncident()
	b.AwaitText(".banner", "1 other logged statement ran, and returned or changed 3 rows")
	b.Await("!document.body.innerText.includes('Nothing got through')")
}

func TestSearchFindsEveryErrorAndBackGoesBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	conn := s.connect()
	for n := range 8 {
		s.send(conn, attack+strings.Repeat(" OR '2'='2'", n))
	}
	second := s.send(conn, attack)
	id := second[strings.Index(second, "(event ")+7:][:16]
	b := s.visit("")
	b.Click(`nav [href="#/alerts"]`)
	b.AwaitText("h1", "Alerts")
	for _, pasted := range []string{id, "2027-01-04 10:00:00 app[1]: it failed, as the driver puts it, with " + second} {
		fill(b, "[type=search]", "no such thing")
		awaitCount(b, ".rows li", 0)
		fill(b, "[type=search]", pasted)
		awaitCount(b, `.rows li a[href$="`+id+`"]`, 1)
	}

	// Back works with the cursor in Search.
	browsertest.Eval[string](b, "location.hash = '#/alerts?q=listening'")
	b.AwaitText(".rows", "listening")
	browsertest.Eval[bool](b, "document.querySelector('[type=search]').focus(), history.back(), true")
	b.Await("document.querySelector('[type=search]').value.includes('driver') && !document.querySelector('main').innerText.includes('listening')")

	// Back from an event finds the list as it was left.
	fill(b, "[type=search]", "")
	awaitCount(b, ".rows li", 9)
	b.Click("[type=checkbox]")
	browsertest.Run(b, chromedp.EmulateViewport(1280, 400))
	browsertest.Eval[bool](b, "scrollTo(0, 300), document.querySelector('.rows li:nth-child(4) a').click(), true")
	b.AwaitText("h2", "Why")
	browsertest.Eval[bool](b, "history.back(), true")
	b.Await("scrollY === 300 && document.querySelector('[type=checkbox]').checked")
}

func TestTheOverviewTellsTheTruth(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	b := s.visit("")
	b.AwaitText(".banner", "NORMAL")
	s.Stop(t.Context())
	b.AwaitText(".banner", "UNKNOWN")
	b.Await("!document.body.innerText.includes('NORMAL')")

	s = newSite(t, "rules: [{name: injection, unless: {table: [transfers]}}, {name: suspicious, when: {min_injection_score: 0.001}}]")
	conn := s.connect()
	s.send(conn, attack)
	s.send(conn, "SELECT no_such_column FROM transfers WHERE small = 1 OR 1=1")
	b.Open(s.url + "/#/?period=24h")
	b.AwaitText(".legend", "1 blocked")
	b.AwaitText(".banner a", "blocked a statement")
	if chart := s.request("/charts/verdicts.svg?width=600&period=24h", "").body; !strings.Contains(chart, ">3</text>") || !strings.Contains(chart, ">4</text>") {
		t.Errorf("the axis for two statements does not end at 4: %s", chart)
	}
	b.CheckLayout("day")
}

func TestClientsListTheAttackerAndLinkToItsOwnAlerts(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	login := func(role string) string {
		t.Helper()
		role = s.database + role
		if err := s.server.Exec(t.Context(), s.database, "CREATE ROLE "+role+" LOGIN PASSWORD 'x'"); err != nil {
			t.Fatal(err)
		}
		return "postgres://" + role + ":x@" + s.Addr() + "/" + s.database
	}
	s.send(pgtesting.Connect(t, login("_app")), attack)
	s.send(pgtesting.Connect(t, login("_app2")), attack)
	busy := pgtesting.Connect(t, login("_busy"))
	daemontest.Eventually(t, "the attackers outrank a busier client", func() bool {
		for range 50 {
			s.send(busy, "SELECT 1")
		}
		found := s.list("clients?q=_busy")
		return len(found) == 1 && found[0].Get("rate") != "0"
	})
	for _, client := range s.list("clients?limit=2") {
		expect(t, client, "user", "_app", "level", "CRITICAL")
	}
	b := s.visit("clients")
	b.AwaitText("td", "CRITICAL")
	browsertest.Eval[bool](b, "[...document.querySelectorAll('td a')].find(a => a.textContent.endsWith('_app')).click(), true")
	b.AwaitText(".rows", "_app")
	awaitCount(b, ".rows li", 1)
	b.CheckLayout("one-client")
}

func TestTryFollowsWhatIsTyped(t *testing.T) {
	t.Parallel()
	s := newSite(t, "rules: [{name: reports, when: {table: [transfers], min_predicted_time: 1s}, action: throttle, concurrency: 1}]")
	s.send(s.connect(), attack)
	b := s.visit("try/" + s.AwaitEvent("event.action", "query-blocked").Get("event.id"))
	b.AwaitText("main", "Put a value in place of each ?")
	awaitCount(b, ".banner", 0)

	fill(b, "textarea", attack)
	// The first answer of a double click comes last.
	browsertest.Eval[bool](b, `(real => { let first = true; window.fetch = async (url, request) => {
		const held = first && request.body; if (held) first = false;
		const answer = await real(url, request);
		if (held) { while (!document.querySelector('.banner')) await new Promise(r => setTimeout(r, 10)); setTimeout(() => window.late = true, 200) }
		return answer } })(fetch), [1, 2].forEach(() => document.querySelector('[type=submit]').click()), true`)
	b.Await("window.late")
	b.AwaitText(".banner", "BLOCK")
	b.Await(`document.querySelector('#passing').textContent === "SELECT name FROM users WHERE name = 'planted'"`)
	b.CheckLayout("try-attack")

	for sql, verdict := range map[string]string{"SELECT 1": "ALLOW", "' OR '1'='1": "NOT SQL", "SELECT sum(big) FROM transfers": "rule reports may throttle it"} {
		fill(b, "textarea", sql)
		awaitCount(b, ".banner", 0)
		b.Click("[type=submit]")
		b.AwaitText(".banner", verdict)
	}
}

func TestRunTimesAndTheModelSayWhatTheyShow(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	conn := s.connect()
	for _, seconds := range []string{"0.3", "0", "0"} {
		s.send(conn, "SELECT pg_sleep("+seconds+")"+strings.Repeat(", name AS another_name", 40)+" FROM users LIMIT 1")
	}
	b := s.visit("timing")
	b.Await("[...document.querySelectorAll('[data-label=Slowest]')].some(cell => / s$|^[1-9]\\d\\d ms/.test(cell.textContent))")
	b.AwaitText("td code", "from users limit")
	b.Open(s.url + "/#/model")
	b.AwaitText("td", "Of the statements that it flags, those that are attacks")
}

func TestRowsBeforeAnErrorGotThroughAndTheRightPartIsMarked(t *testing.T) {
	t.Parallel()
	s := newSite(t, "mode: monitor")
	conn := s.connect()
	s.send(conn, attack+"; SELECT 1/0")
	s.send(conn, "SELECT no FROM transfers WHERE (small = 5 OR 1=1) AND (small = 7 OR 1=2)")
	s.send(conn, "SELECT no FROM transfers WHERE (big = 5 OR 1=2) AND (big = 7 OR 1=1)")
	b := s.visitIncident()
	b.AwaitText(".banner", "1 of 3 attempts got through: the server returned or changed 3 rows")
	b.Await(`[...document.querySelectorAll('mark')].slice(1).map(m => m.previousSibling.textContent.includes('AND')).join() === 'false,true'`)
}
