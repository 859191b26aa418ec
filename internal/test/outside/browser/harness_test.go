package browser_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/registry/access"
)

// A tab is a browser at a site's Portal. Its methods wait for the element that
// they need, and end the test if it does not come.
//
// A selector is CSS, or XPath if it begins with "//", as those of [labelled] do.
type tab struct {
	t    *testing.T
	site *site
	ctx  context.Context
}

// browse starts Chromium, and signs in. It answers every confirmation with yes.
// Without Chromium the test is skipped, unless $CI is set: there it fails.
func (s *site) browse(actor access.Actor) *tab {
	s.t.Helper()
	b := s.visit()
	b.signIn(actor)
	return b
}

// visit is browse by someone who has not signed in.
func (s *site) visit() *tab {
	t := s.t
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("install Chromium: %v", err)
	}
	require.NoError(t, err, "install Chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // As root, Chromium starts only without it.
	)
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watchers sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		watchers.Wait()
	})
	require.NoError(t, chromedp.Do(ctx))

	b := &tab{t: t, site: s, ctx: ctx}
	messages, dialogs := chromedp.Console(ctx), chromedp.Events(ctx, page.JavascriptDialogOpening)
	watchers.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			assert.False(t, isFault(m), "the browser logged: %v", m)
		}
	})
	watchers.Go(func() {
		for dialog, err := range dialogs {
			if err != nil {
				return
			}
			assert.NotEqual(t, "alert", string(dialog.Type), "a page raised the alert %q", dialog.Message)
			// If this fails, so does the step that waits for the answer.
			_, _ = chromedp.Call(ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		}
	})
	return b
}

// isFault tells errors from the rest. Chromium also logs a refused request as one.
func isFault(m chromedp.ConsoleMessage) bool {
	if strings.Contains(m.URL, "/assets/js/") { // Gitea's own scripts log an error when they start slowly.
		return false
	}
	refused := strings.Contains(m.Text, "responded with a status of 4") && !strings.Contains(m.URL, "/static/")
	return m.Type == chromedp.ConsoleException || m.Type == chromedp.ConsoleError && !refused
}

// signIn makes the actor the one behind later requests.
func (b *tab) signIn(actor access.Actor) {
	b.t.Helper()
	session := rand.Text()
	b.site.actors.Store(session, actor)
	b.open("sign-in/" + session)
}

// run runs an action, and ends the test if it fails.
func run[T any](b *tab, what string, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, rig.Patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		ctx, cancel := context.WithTimeout(b.ctx, time.Second)
		defer cancel()
		shown, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("location + '\\n' + document.body.innerText")) // Only a clue.
		require.NoError(b.t, err, "%s, at %.3000s", what, shown)
	}
	return result
}

// eval returns the value of a JavaScript expression.
func eval[T any](b *tab, expression string) T {
	b.t.Helper()
	return run(b, expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// labelled selects the buttons, links, summaries and labels whose whole text is given.
func labelled(text string) string {
	return fmt.Sprintf(`//*[self::button or self::a or self::summary or self::label][normalize-space()=%q]`, text)
}

// element is the JavaScript for the first visible element that a selector finds.
func element(selector string) string {
	all := "document.querySelectorAll(" + quoted(selector) + ")"
	if strings.HasPrefix(selector, "//") {
		all = "(r => Array.from({length: r.snapshotLength}, (_, i) => r.snapshotItem(i)))(document.evaluate(" +
			quoted(selector) + ", document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE))"
	}
	return "[..." + all + "].find(e => e.checkVisibility())"
}

func quoted(text string) string {
	literal, _ := json.Marshal(text) // A string always encodes.
	return string(literal)
}

// open loads a page, by its path below the mount.
func (b *tab) open(path string) {
	b.t.Helper()
	run(b, "open "+path, chromedp.Navigate(b.site.portal+path))
}

// path returns the address of the page, below the mount.
func (b *tab) path() string {
	b.t.Helper()
	return strings.TrimPrefix(eval[string](b, "location.href"), b.site.portal)
}

// until waits for a JavaScript condition, on this page or one that is loading.
func (b *tab) until(condition string) {
	b.t.Helper()
	holds := chromedp.Evaluate[bool]("document.readyState === 'complete' && Boolean(" + condition + ")")
	run(b, "wait for "+condition, chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		for {
			if ok, err := holds(ctx, target); ok || ctx.Err() != nil {
				return err
			}
			time.Sleep(20 * time.Millisecond)
		}
	}))
}

// wait waits until an element is visible.
func (b *tab) wait(selector string) { b.t.Helper(); b.until(element(selector)) }

// see waits until the page shows a text.
func (b *tab) see(text string) {
	b.t.Helper()
	b.until("document.body.innerText.includes(" + quoted(text) + ")")
}

// shows reports whether an element is visible now.
func (b *tab) shows(selector string) bool {
	b.t.Helper()
	return eval[bool](b, "Boolean("+element(selector)+")")
}

// text returns what an element shows.
func (b *tab) text(selector string) string {
	b.t.Helper()
	b.wait(selector)
	return eval[string](b, element(selector)+".innerText")
}

// value returns what a control holds.
func (b *tab) value(selector string) string {
	b.t.Helper()
	b.wait(selector)
	return eval[string](b, element(selector)+".value")
}

// click clicks an element with the mouse. For one that leads to a page, use follow.
func (b *tab) click(selector string) {
	b.t.Helper()
	b.wait(selector)
	at := eval[[]float64](b, `(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(`+element(selector)+")")
	run(b, "click "+selector, chromedp.MouseClickXY(at[0], at[1]))
}

// follow clicks a link or submits a form, and waits for the next page.
func (b *tab) follow(selector string) {
	b.t.Helper()
	b.wait(selector)
	eval[bool](b, "window.left = true")
	b.click(selector)
	b.until("!window.left")
}

// fill replaces what a control holds, key by key.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.wait(selector)
	eval[bool](b, "(e => (e.focus(), e.select(), true))("+element(selector)+")")
	b.press("\b" + text)
}

// press sends keys to the element that has the focus. Package kb names the special ones.
func (b *tab) press(keys string) { b.t.Helper(); run(b, "press "+keys, chromedp.KeyEvent(keys)) }

// choose gives a select, or a date input, its value.
func (b *tab) choose(selector, value string) {
	b.t.Helper()
	b.wait(selector)
	require.Equal(b.t, value, eval[string](b, `(e => {
		e.value = `+quoted(value)+`;
		for (const type of ["input", "change"]) e.dispatchEvent(new Event(type, {bubbles: true}));
		return e.value;
	})(`+element(selector)+")"))
}

// back presses the Back button, and waits for that page, whether it is loaded or restored.
func (b *tab) back() {
	b.t.Helper()
	mark := quoted(rand.Text())
	eval[bool](b, "(window.leaving = "+mark+", setTimeout(() => history.back()), true)")
	b.until("window.leaving !== " + mark)
}

// screenshot saves NAME-WIDTH-dark.png and NAME-WIDTH-light.png for a desktop, a small
// laptop and a phone, if $MCPGOV_SCREENSHOTS names a folder.
func (b *tab) screenshot(name string) {
	b.t.Helper()
	folder := os.Getenv("MCPGOV_SCREENSHOTS")
	if folder == "" {
		return
	}
	require.NoError(b.t, os.MkdirAll(folder, 0o750))
	size := eval[[]int64](b, "[innerWidth, innerHeight]")
	defer run(b, "restore the window", chromedp.EmulateViewport(size[0], size[1]))
	for _, width := range []int64{1360, 1024, 390} {
		run(b, "set the width", chromedp.EmulateViewport(width, 800))
		// In a window as tall as the page, nothing sticky covers the content.
		run(b, "set the height", chromedp.EmulateViewport(width, min(eval[int64](b, "document.documentElement.scrollHeight"), 4000)))
		for _, scheme := range []string{"dark", "light"} {
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			require.NoError(b.t, err)
			picture := run(b, "screenshot", chromedp.CaptureScreenshot())
			require.NoError(b.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), picture, 0o600))
		}
	}
}
