package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// A notice says what the last request did.
type notice string

const (
	saved        notice = "saved"
	deleted      notice = "deleted"
	revoked      notice = "revoked"
	offline      notice = "offline"
	online       notice = "online"
	lifted       notice = "lifted"
	cleared      notice = "cleared"
	allCleared   notice = "all-cleared"
	published    notice = "published"
	disconnected notice = "disconnected"
	restored     notice = "restored"
	// These are for a publish that has skipped operations, or taken tools away.
	publishedInPart   notice = "published-in-part"
	publishedWithLoss notice = "published-with-loss"
	// These answer a second submit, if the tenant has changed since the first.
	repeated     notice = "repeated"
	repeatedPage notice = "repeated-page"
)

var notices = map[notice]string{
	saved:             "Saved.",
	deleted:           "Deleted.",
	revoked:           "The key is revoked.",
	offline:           "The tool is offline, at every replica.",
	online:            "The tool is back online.",
	lifted:            "That quarantine has ended for the tool. Another still stops it.",
	cleared:           "The row is cleared.",
	allCleared:        "The rows are cleared.",
	published:         "Published.",
	disconnected:      "The account is disconnected.",
	restored:          "Restored.",
	publishedInPart:   "Published, but some operations were skipped. They are listed below, with the causes.",
	publishedWithLoss: "Published, and that has taken tools away. The warnings below say which, and why.",
	repeated:          "That form had been submitted before, so nothing was done again. This is how things stand now.",
	repeatedPage:      "That form had been submitted before, so nothing was done again. This was its answer, and things may have changed since.",
}

// Text is empty for what is no notice. It is never taken from a URL, where anyone could choose it.
func (n notice) Text() string { return notices[n] }

// Tone is the class of the notice's banner.
func (n notice) Tone() string {
	if n == publishedInPart || n == publishedWithLoss {
		return "warn"
	}
	return either(n == repeated || n == repeatedPage, "info", "good")
}

const (
	// doneCookie takes a receipt to the page after a submit, which spends it. So no reload or bookmark shows a notice.
	doneCookie = "mcpgov_done"
	// receiptSeconds is how long a browser has to follow the redirect.
	receiptSeconds = 120
)

// A redirection is an answer that leads to a [link].
type redirection struct {
	To     string
	Notice notice
}

// done is redirect, with a notice for the next page.
func (v *visit) done(to string, n notice) error {
	v.redirected = &redirection{to, n}
	if n != "" {
		to = withParameter(v.resumed(to), "done", string(n))
	}
	if v.submitted() {
		v.setReceipt(string(n)+"."+v.mark(), receiptSeconds)
	}
	v.w.Header().Set("Location", v.root()+to) // http.Redirect would resolve it without the mount.
	v.w.WriteHeader(http.StatusSeeOther)
	return nil
}

// mark is enough of the form's token for drafts.js to know the form by, and too little to open a kept answer.
func (v *visit) mark() string { return url.QueryEscape(fmt.Sprintf("%.8s", v.token())) }

func (v *visit) setReceipt(value string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{Name: doneCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode})
}

// spendReceipt returns the notice and the mark of the submit that has led to this page, if one just has.
func (v *visit) spendReceipt() (_ notice, mark string) {
	cookie, err := v.r.Cookie(doneCookie)
	if err != nil || v.r.Header.Get("X-Requested-With") == "fetch" { // A script's browser comes here next.
		return "", ""
	}
	n, mark, _ := strings.Cut(cookie.Value, ".")
	if n != v.query.Get("done") {
		return "", ""
	}
	v.setReceipt("", -1)
	return notice(n), mark
}
