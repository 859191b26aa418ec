package proof

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A Statement is something that a gateway signs.
type Statement interface {
	// Label begins the statement's signed text and its token, so that one kind cannot pass for another.
	Label() string
}

// A Checkpoint says what a tenant's log held at a time.
type Checkpoint struct {
	Tenant string    `json:"tenant"`
	Time   time.Time `json:"time"`
	// Began is when the log did.
	Began   time.Time `json:"began"`
	Records Root      `json:"records"`
	Changes Root      `json:"changes"`
	// Position and Revision are those of the last write and the last change that were sealed.
	Position int64 `json:"position"`
	Revision int64 `json:"revision"`
	// Pruned is the time that a record may be missing if it is older than.
	Pruned time.Time `json:"pruned,omitzero"`
	// Dropped is the start of Records whose entries are no longer kept. All are older than Pruned.
	Dropped Root `json:"dropped"`
	// Adopts is the time that a record with no seal is adopted if it is older than.
	Adopts time.Time `json:"adopts,omitzero"`
}

// A Beginning says how a database came to have a ledger.
type Beginning struct {
	// Adopts is that of each tenant's first checkpoint.
	Adopts time.Time `json:"adopts,omitzero"`
}

// An Ending vouches for the lines of one export.
type Ending struct {
	Time       time.Time `json:"time"`
	Transcript tlog.Hash `json:"transcript"`
}

// Label implements [Statement].
func (Checkpoint) Label() string { return "mcpgov-checkpoint." }

// Label implements [Statement].
func (Beginning) Label() string { return "mcpgov-beginning." }

// Label implements [Statement].
func (Ending) Label() string { return "mcpgov-export." }

// Sign returns a token: the statement as a signed note, in one word that can be copied from
// a log. Every key signs, so the token outlasts all but the last of them.
func (k *Keys) Sign(s Statement) (token string, err error) {
	text, err := json.Marshal(s)
	if err != nil {
		return "", err
	}
	var signers []note.Signer
	for _, key := range k.keys {
		signers = append(signers, key)
	}
	signed, err := note.Sign(&note.Note{Text: s.Label() + "\n" + string(text) + "\n"}, signers...)
	return s.Label() + base64.RawURLEncoding.EncodeToString(signed), err
}

// SignedByAll reports whether a token has the signature of every key.
func (k *Keys) SignedByAll(token string) bool {
	n, err := openNote(token, k.verifiers)
	return err == nil && len(n.Sigs) == len(k.keys)
}

// Open returns the statement in a token, if one of the keys has signed it.
func Open[S Statement](token string, keys note.Verifiers) (s S, _ error) {
	n, err := openNote(token, keys)
	if unverified, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		var signers []string
		for _, signature := range unverified.Note.UnverifiedSigs {
			signers = append(signers, fmt.Sprintf("%q", fmt.Sprintf("%s+%08x+…", signature.Name, signature.Hash)))
		}
		return s, fmt.Errorf("it is signed with another key, %s", strings.Join(slices.Compact(signers), " and "))
	} else if err != nil {
		return s, fmt.Errorf("its signature does not hold: %w", err)
	}
	text, ok := strings.CutPrefix(n.Text, s.Label()+"\n")
	if !ok || !strings.HasPrefix(token, s.Label()) {
		return s, errors.New("it is a statement of another kind")
	}
	err = json.Unmarshal([]byte(text), &s)
	return s, err
}

func openNote(token string, keys note.Verifiers) (*note.Note, error) {
	_, encoded, _ := strings.Cut(token, ".")
	signed, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	return note.Open(signed, keys)
}
