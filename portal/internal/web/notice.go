package web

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
)

var notices = map[notice]string{
	saved:        "Saved.",
	deleted:      "Deleted.",
	revoked:      "The key is revoked.",
	offline:      "The tool is offline, at every replica.",
	online:       "The tool is back online.",
	lifted:       "That quarantine has ended for the tool. Another still stops it.",
	cleared:      "The row is cleared.",
	allCleared:   "The rows are cleared.",
	published:    "Published.",
	disconnected: "The account is disconnected.",
	restored:     "Restored.",
}

// done is redirect, with a notice for the next page. The text of one is never
// taken from a URL, where anyone could choose it.
func (v *visit) done(to string, n notice) error {
	return v.redirect(withParameter(v.resumed(to), "done", string(n)))
}
