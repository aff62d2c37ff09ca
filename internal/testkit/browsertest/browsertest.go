// Package browsertest drives headless Chromium in tests. Without a browser they fail.
package browsertest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

const patience = 40 * time.Second

// unusedFeatures draw parts of the browser's own window as web pages, or start a renderer
// ahead of need. That is most of a start's work. The first two are chromedp's own choice.
const unusedFeatures = "Translate,BlinkGenPropertyTrees,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup," +
	"InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI,SpareRendererForSitePerProcess"

// Browser is a Chromium of a test's own, with one tab.
type Browser struct {
	tb  testing.TB
	ctx context.Context

	mu     sync.Mutex
	faults []string
}

// Start runs a browser until the test ends. PGMOAT_CHROMIUM may name its program.
func Start(tb testing.TB) *Browser {
	tb.Helper()
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.DisableGPU, chromedp.WindowSize(1280, 800),
		chromedp.WSURLReadTimeout(patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-features", unusedFeatures))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it does not start as root otherwise
	}
	if program := os.Getenv("PGMOAT_CHROMIUM"); program != "" {
		options = append(options, chromedp.ExecPath(program))
	}
	options = append(options, chromedp.Env("TMPDIR="+scratchDir(tb)))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.WithoutCancel(tb.Context()), options...)
	ctx, stop := chromedp.NewContext(allocator)
	b := &Browser{tb: tb, ctx: ctx}
	var listening sync.WaitGroup
	tb.Cleanup(func() {
		stop()
		stopAllocator()
		listening.Wait()
	})
	if err := chromedp.Do(ctx); err != nil {
		tb.Fatalf("start Chromium: %v: run `scripts/tools.sh chromium`, or set PGMOAT_CHROMIUM", err)
	}
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException || message.Type == "error" {
				b.mu.Lock()
				b.faults = append(b.faults, message.Text)
				b.mu.Unlock()
			}
		}
	})
	return b
}

// scratchDir is for Chromium's temporary files, which it leaves when it is killed.
// One is a socket, for whose path [testing.T.TempDir] can be too long.
func scratchDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.MkdirTemp("", "pgmoat-browser-") //nolint:usetesting // see above
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			tb.Error(err)
		}
	})
	return dir
}

// Faults returns the errors that pages have had, breaches of their content policy included.
func (b *Browser) Faults() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.faults)
}

// Run fails the test unless the action succeeds.
func Run[T any](b *Browser, action chromedp.Action[T]) T {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.tb.Fatalf("%v; errors in the page: %q", err, b.Faults())
	}
	return result
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](b *Browser, expression string) T {
	b.tb.Helper()
	return Run(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Open loads a page afresh, even if only its fragment differs.
func (b *Browser) Open(url string) {
	b.tb.Helper()
	Run(b, chromedp.Steps(chromedp.Navigate("about:blank"), chromedp.Navigate(url)))
}

// Click clicks the first element that a CSS selector finds.
func (b *Browser) Click(selector string) {
	b.tb.Helper()
	Run(b, chromedp.Click(chromedp.CSS(selector)))
}

// Await waits for a JavaScript expression to be true, across navigations too.
func (b *Browser) Await(expression string) {
	b.tb.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	for ctx.Err() == nil {
		if holds, _ := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); holds {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	b.tb.Fatalf("never true: %s\nerrors: %q\nthe page reads:\n%s", expression, b.Faults(), Eval[string](b, "document.body.innerText"))
}

// AwaitText waits for an element that a CSS selector finds to hold the text.
func (b *Browser) AwaitText(selector, text string) {
	b.tb.Helper()
	b.Await(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text))
}

// CheckLayout fails the test if the page needs to be scrolled sideways on a wide
// or a narrow screen. If PGMOAT_SCREENSHOTS names a folder, it saves pictures there.
func (b *Browser) CheckLayout(name string) {
	b.tb.Helper()
	for _, screen := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "dark", 360}, {"wide", "light", 1280}} {
		Run(b, chromedp.EmulateViewport(screen.width, 800))
		b.Await(fmt.Sprint("document.readyState === 'complete' && visualViewport.width <= ", screen.width))
		if Eval[bool](b, "document.documentElement.scrollWidth > innerWidth") {
			b.tb.Errorf("%s overflows a %s screen", name, screen.name)
		}
		if folder := os.Getenv("PGMOAT_SCREENSHOTS"); folder != "" {
			b.screenshot(filepath.Join(folder, name+"-"+screen.name+".png"), screen.scheme)
		}
	}
}

func (b *Browser) screenshot(path, scheme string) {
	b.tb.Helper()
	media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
		b.tb.Fatal(err)
	}
	b.Await(`[...document.querySelectorAll(".chart")].every(c => c.complete && c.src.includes("width=" + c.clientWidth))`)
	if err := os.WriteFile(path, Run(b, chromedp.FullScreenshot(100)), 0o600); err != nil {
		b.tb.Fatal(err)
	}
}
