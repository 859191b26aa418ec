package txn

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/payloadlog"
)

// Redacted returns the change without its secrets, since the history outlives
// whatever held them.
//
// A configuration is not redacted as a payload would be. Its member "secret" names
// a secret, and a rule for a field "password" holds none; to hide those would hide
// what was changed.
func (c Change) Redacted(redactor payloadlog.Redactor) (_ Change, err error) {
	for _, object := range [...]*json.RawMessage{&c.Before, &c.After} {
		if len(*object) == 0 {
			continue
		}
		r := redaction{Redactor: redactor, in: jsontree.Open(*object, jsontree.Lenient), named: c.Kind != Key}
		defer r.in.Close()
		if err := r.value("", ""); err != nil {
			return c, err
		}
		*object = r.out
	}
	return c, nil
}

// A redaction copies one object of the history.
type redaction struct {
	payloadlog.Redactor
	in  *jsontree.Decoder
	out []byte
	// named is set if the object's name is what identifies it.
	named bool
}

// value copies the next value, which is the member name of the member parent.
func (r *redaction) value(parent, name string) error {
	kind := r.in.PeekKind()
	identifies := r.named && name == "name" && r.in.StackDepth() == 1
	secret := !identifies && r.secret(parent, name, kind)
	switch {
	case secret || name == "fixed":
	case kind == '{':
		return r.members(name, '{', '}')
	case kind == '[':
		return r.members(name, '[', ']')
	}
	value, err := r.in.ReadValue()
	switch {
	case secret:
		value = jsontext.Value(`"[REDACTED]"`)
	case !identifies:
		value = r.Redact(value)
	}
	r.out = append(r.out, value...)
	return err
}

// secret reports whether a member is secret by its name.
func (r *redaction) secret(parent, name string, kind jsontext.Kind) bool {
	switch {
	case name == "fixed": // Its parent is the path of a request's field.
		return slices.ContainsFunc(strings.Split(parent, "."), r.Secret)
	case parent == "claims":
		return r.Secret(name)
	}
	// Only the host's own rules can mean a setting.
	return kind != '{' && r.Secret(name) && !(payloadlog.Redactor{}).Secret(name)
}

// members copies the next object or array, which is the member parent.
func (r *redaction) members(parent string, open, end byte) error {
	r.out = append(r.out, open)
	err := r.in.Each(func(name string) error {
		if open == '{' {
			quoted, _ := json.Marshal(name) // Any string can be marshalled.
			r.out = append(append(r.out, r.Redact(quoted)...), ':')
		}
		err := r.value(parent, name)
		r.out = append(r.out, ',')
		return err
	})
	r.out = jsontree.AppendClose(r.out, end)
	return err
}
