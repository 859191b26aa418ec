package connect

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"sync"

	"github.com/mcpgov/mcpgov/portal/internal/refusal"
	"github.com/mcpgov/mcpgov/toolset/account"
)

var (
	//go:embed pages.html
	pages string
	//go:embed pages.css
	style string

	templates = sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(template.FuncMap{"sentence": sentence}).Parse(pages))
	})
)

// notices say what the last request did. Their text is never taken from a URL, where anyone could choose it.
var notices = map[string]string{
	"connected":    "Your account is connected. Go back to your assistant, and ask again.",
	"disconnected": "That account is disconnected. To withdraw your consent too, remove the application at the service itself.",
}

// A page is what the layout needs to know of a screen.
type page struct {
	Template, Title string
	// Self is the path that its forms post to.
	Self string
	// Status is 200 by default.
	Status int
	// Leaves is set if its form leads to a provider.
	Leaves bool
}

// securityPolicy lets a page use nothing but its own style.
func (p page) securityPolicy() string {
	forms := "'self'"
	if p.Leaves { // Browsers hold every redirect after a form to this, and a provider may send them anywhere.
		forms += " https: http:"
	}
	digest := sha256.Sum256([]byte(style))
	return fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; img-src data:; form-action %s; base-uri 'none'; frame-ancestors 'none'",
		base64.StdEncoding.EncodeToString(digest[:]), forms)
}

// render writes a whole page, or nothing.
func (v *visit) render(p page, data any) error {
	var html bytes.Buffer
	err := templates().ExecuteTemplate(&html, p.Template, struct {
		page
		Style  template.CSS
		Notice string
		Data   any
	}{p, template.CSS(style), notices[v.r.URL.Query().Get("done")], data})
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Security-Policy", p.securityPolicy())
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = v.w.Write(html.Bytes()) // An error is a browser that has left.
	return nil
}

// A failure is the page for an error.
type failure struct {
	status int
	title  string
	// Message is fit for a sentence. Advice is sentences.
	Message, Advice, Retry string
}

func (v *visit) refuse(err error) {
	f := v.explain(err)
	f.Retry = v.retry
	if err := v.render(page{Template: "failure", Title: f.title, Status: f.status}, f); err != nil {
		http.Error(v.w, f.Message, f.status)
	}
}

// explain words an error for the visitor. What it says besides is for the log, where the gateway has put it.
func (v *visit) explain(err error) failure {
	switch {
	case errors.Is(err, account.ErrExpired) && v.retry != "":
		return failure{status: http.StatusGone, title: "Nothing was connected", Message: "that attempt has ended"}
	case errors.Is(err, account.ErrExpired):
		return failure{status: http.StatusGone, title: "This link no longer works", Message: "it has expired, or has been used",
			Advice: "Ask your assistant again. If your account is not connected, you will get a new link."}
	case errors.Is(err, account.ErrWrongBrowser):
		return failure{status: http.StatusForbidden, title: "Nothing was connected", Message: account.ErrWrongBrowser.Error(),
			Advice: "If another person sent you here, they may have wanted to use your account. Otherwise, allow cookies and open your link again."}
	case errors.Is(err, account.ErrDenied):
		return failure{status: http.StatusForbidden, title: "Nothing was connected", Message: account.ErrDenied.Error()}
	case errors.Is(err, account.ErrProvider):
		return failure{status: http.StatusBadGateway, title: "Nothing was connected", Message: account.ErrProvider.Error(),
			Advice: "If it happens again, tell whoever runs the gateway. Its log has the cause."}
	}
	r := refusal.Of(v.r, err, v.Logger)
	if r.Status == http.StatusNotFound {
		return failure{status: r.Status, title: "There is nothing here", Message: r.Message}
	}
	return failure{status: r.Status, title: "That did not work", Message: r.Message}
}

// sentence capitalises one of our own phrases.
func sentence(phrase string) string { return strings.ToUpper(phrase[:1]) + phrase[1:] }
