package demo

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/pgmoat/pgmoat/internal/testkit/browsertest"
	"github.com/pgmoat/pgmoat/internal/testkit/pgtest/pgtesting"
)

// startDemo returns the URLs that the demo opens.
func startDemo(t *testing.T) (console, bank string) {
	t.Helper()
	options, urls, ended := Options{Program: pgtesting.BuildFirewall(t)}, make(chan string, 2), make(chan error, 1)
	options.Browse = func(url string) { urls <- url }
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		ended <- Run(ctx, io.Discard, options)
		close(urls)
	}()
	t.Cleanup(func() {
		interrupt()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	if console, bank = <-urls, <-urls; bank == "" {
		t.FailNow()
	}
	return console, bank
}

func TestTheBank(t *testing.T) {
	console, bank := startDemo(t)
	t.Run("an attack leaks, and then is blocked and shown", func(t *testing.T) { visitBank(t, console, bank) })
	t.Run("it is locked down", func(t *testing.T) { checkLockdown(t, bank) })
}

func visitBank(t *testing.T, console, bank string) {
	t.Helper()
	analyst, visitor := browsertest.Start(t), browsertest.Start(t)
	analyst.Open(console)
	analyst.AwaitText("#status", "NORMAL")
	try := func(label, heading, text string) {
		t.Helper()
		browsertest.Eval[bool](visitor, "document.body.dataset.old = 'yes', true")
		visitor.Click(fmt.Sprintf("button[value=%q]", label))
		visitor.Await("!document.body.dataset.old")
		visitor.AwaitText("#result h2", heading)
		visitor.AwaitText("#result", text)
	}

	visitor.Open(bank)
	browsertest.Run(visitor, chromedp.SendKeys(chromedp.CSS("[name=password]"), "' OR '1'='1\n"))
	visitor.AwaitText("#result table", "4000 0000 0000 0005")
	visitor.CheckLayout("bank-leak")
	visitor.Click("#switch")
	visitor.AwaitText("#result h2", "Blocked")
	blocked := time.Now()
	analyst.AwaitText(".banner", "by bank")
	t.Logf("the console showed the attack %v after the bank's answer", time.Since(blocked))
	analyst.AwaitText("#status", "CRITICAL")
	visitor.CheckLayout("bank-blocked")
	why := browsertest.Eval[string](visitor, "document.querySelector('#why').href")

	try("Ann's own login", "Passed", "4242")
	try("Cities in L", "Passed", "Lisbon")
	try("Send 7,500", "Passed", "7500.00")
	analyst.AwaitText(".rows", "large-transfers")
	for range 3 {
		try("Send 40", "Passed", "40.00")
	}
	analyst.AwaitText(".rows", "repeated-transfers")

	// Neither a reload nor the switch sends money twice.
	for _, again := range []string{"location.reload()", "document.querySelector('#switch').click()", "document.querySelector('#switch').click()"} {
		browsertest.Eval[bool](visitor, "document.body.dataset.old = 'yes', "+again+", true")
		visitor.Await("!document.body.dataset.old")
		visitor.AwaitText("#balance", "580.00")
	}
	try("Send 7,500", "Refused by the database", "does not hold that much")
	visitor.CheckLayout("bank-refused")
	for _, c := range [][4]string{
		{"bo", "-50", "Refused by the database", "at least 0.01"}, {"nobody", "5", "Refused by the database", "no such customer"},
		{"bo", "", "Refused by the bank", "Nothing was sent"}, {"bo", "five", "Refused by the database", "could not make sense"},
	} {
		browsertest.Eval[bool](visitor, fmt.Sprintf("(f => (f.payee.value = %q, f.amount.value = %q, f.submit(), true))(document.forms.transfer)", c[0], c[1]))
		visitor.AwaitText("#result", c[3])
		visitor.AwaitText("#result h2", c[2])
		visitor.AwaitText("#balance", "580.00")
	}

	attacks := [][2]string{{"Log in as Chen", "96000"}, {"Log in as everyone", "1881"}, {"Skip Chen's password", "96000"}, {"Read the passwords", "tiramisu"}, {"Read the cards", "1881"}}
	for _, attack := range attacks {
		try(attack[0], "Blocked", "42501")
	}
	visitor.Open(bank)
	for _, attack := range attacks {
		try(attack[0], "straight", attack[1])
	}

	analyst.AwaitText("#injectable", "from customers where name")
	analyst.CheckLayout("demo")
	analyst.Open(why)
	analyst.AwaitText("mark", "OR")
	if faults := append(analyst.Faults(), visitor.Faults()...); len(faults) > 0 {
		t.Errorf("errors in the pages: %q", faults)
	}
}

func checkLockdown(t *testing.T, bank string) {
	t.Helper()
	search := func(method, city string, header ...string) string {
		t.Helper()
		form := url.Values{"form": {"search"}, "city": {city}}.Encode()
		request, err := http.NewRequestWithContext(t.Context(), method, bank+"?"+form, strings.NewReader(form))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if len(header) > 0 {
			request.Header.Set(header[0], header[1])
			request.Host = request.Header.Get("Host")
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	if !strings.HasPrefix(bank, "http://127.0.0.1:") || !strings.Contains(search(http.MethodPost, "Oslo"), "Vollgata") {
		t.Errorf("the bank at %s does not answer on loopback", bank)
	}
	if strings.Contains(search(http.MethodGet, "Oslo"), "Vollgata") {
		t.Error("a link ran a statement")
	}
	for _, header := range [][]string{{"Origin", "http://other.example"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"}, {"Host", "other.example"}} {
		if strings.Contains(search(http.MethodPost, "Oslo", header...), "Vollgata") {
			t.Errorf("a request with %q was served", header)
		}
	}
	for _, sql := range []string{"SELECT count(*) FROM pg_authid", "DELETE FROM customers", "CREATE TABLE more ()"} {
		if page := search(http.MethodPost, "'; "+sql+" --"); !strings.Contains(page, "permission denied") {
			t.Errorf("the bank's role may run %s", sql)
		}
	}
	if page := search(http.MethodPost, "x' UNION SELECT '<i>', '<i>' --"); strings.Contains(page, "<i>") || !strings.Contains(page, "<td>&lt;i&gt;") {
		t.Error("markup was not shown as text")
	}
}
