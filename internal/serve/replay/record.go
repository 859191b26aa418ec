package replay

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// redacted is what a record has in place of a secret.
const redacted = "[REDACTED]"

// A pastCall is a record, with what can be told from it.
type pastCall struct {
	*payloadlog.Record
	serve.Recalled
	arguments arguments
}

// verdict returns the one that the call got.
func (c *pastCall) verdict() Verdict {
	switch {
	case c.Held:
		return Held
	case c.Accepted:
		return Allowed
	}
	return Refused
}

// A caller is as far as a record knows one.
type caller struct {
	access.Caller
	// unknown names the claims that the record lacks, as [access.Claims.Omitted] does.
	unknown []string
}

// anyClaim is in [caller.unknown] for a record that does not even say which claims there were.
const anyClaim = "*"

func (p *Replay) callerOf(r *payloadlog.Record) caller {
	who := caller{Caller: access.Caller{Tenant: r.Tenant, Client: r.Client, KeyID: r.KeyID, Subject: r.Subject}}
	if r.Claims == nil {
		var known bool
		if who.Claims, known = p.present.KeyClaimsAt(r.KeyID, r.Revision); !known {
			who.unknown = []string{anyClaim}
		}
		return who
	}
	who.Claims = access.Claims{Roles: r.Claims.Roles, Scopes: r.Claims.Scopes, Groups: r.Claims.Groups, Omitted: r.Claims.Omitted}
	if who.unknown = r.Claims.Withheld; len(r.Claims.Custom) > 0 {
		who.Claims.Custom = make(map[string]access.Values, len(r.Claims.Custom))
		for name, values := range r.Claims.Custom {
			who.Claims.Custom[name] = values
		}
	}
	return who
}

// arguments are those of a call, as far as its record has them.
type arguments struct {
	// text is nil if it does not have them.
	text json.RawMessage
	// secrets are the paths of the values that it has redacted.
	secrets []access.ArgumentPath
	// lack says what is missing, if anything.
	lack string
}

func argumentsOf(call *pastCall) arguments {
	captured := call.Request
	switch {
	case captured == nil:
		return arguments{lack: "its arguments were not captured"}
	case captured.Truncated:
		return arguments{lack: "only the start of its arguments was captured"}
	case call.Replaced:
		return arguments{lack: "its record has the arguments that an interceptor put in their place"}
	}
	text := []byte(captured.Text)
	hasSecrets := bytes.Contains(text, []byte(redacted))
	if hasSecrets && !json.Valid(text) || !hasSecrets && len(text) != captured.Size {
		return arguments{lack: "its arguments were malformed, and were not captured as they were"}
	}
	if _, rest, err := discovery.TakeDigest(text); err == nil { // A client would fetch the digest that is then current.
		text = rest
	}
	a := arguments{text: text}
	if hasSecrets {
		a.secrets, a.lack = secretsIn(jsontree.Root(text), access.ArgumentPath{}, nil), "an argument that matters was redacted"
	}
	return a
}

// secretsIn appends the paths of what is redacted in the value at a path.
func secretsIn(v jsontree.Value, at access.ArgumentPath, found []access.ArgumentPath) []access.ArgumentPath {
	if !bytes.Contains(v.Raw(), []byte(redacted)) {
		return found
	}
	switch at = slices.Clip(at); v.Kind() {
	case jsontree.Object:
		for name, member := range v.Members {
			if bytes.Contains(name.Raw(), []byte(redacted)) {
				return append(found, at)
			}
			found = secretsIn(member, append(at, string(name.Chars())), found)
		}
	case jsontree.Array:
		for _, item := range v.Items {
			found = secretsIn(item, append(at, access.Each), found)
		}
	default:
		found = append(found, at)
	}
	return found
}

// have reports whether the record has all that is at, above and below each of the paths.
func (a arguments) have(paths []access.ArgumentPath) bool {
	return a.text != nil && !slices.ContainsFunc(paths, func(path access.ArgumentPath) bool {
		return slices.ContainsFunc(a.secrets, func(secret access.ArgumentPath) bool {
			common := min(len(path), len(secret))
			return slices.EqualFunc(path[:common], secret[:common], func(x, y string) bool { return x == y || x == access.Each || y == access.Each })
		})
	})
}

// maxRead bounds, in bytes, the arguments by which a verdict is remembered.
const maxRead = 256

// appendRead appends the arguments that the terms read, and those that differ from them only
// in case, which a condition refuses. It reports whether that is all that they go by, and is short.
func (a arguments) appendRead(read []byte, terms []term) (_ []byte, brief bool) {
	if text := jsontext.Value(a.text); text.Kind() != '{' || !text.IsValid() {
		return read, false
	}
	for name, value := range jsontree.Root(a.text).Members {
		isRead := func(path access.ArgumentPath) bool {
			return len(path) == 0 || path[0] == access.Each || bytes.EqualFold([]byte(path[0]), name.Chars())
		}
		for i := range terms {
			if slices.ContainsFunc(terms[i].arguments(), isRead) {
				if len(read)+len(name.Raw())+len(value.Raw()) > maxRead {
					return read, false
				}
				read = append(append(read, name.Raw()...), value.Raw()...)
				break
			}
		}
	}
	return read, true
}

// anySecret reports whether the test holds for an argument that has something redacted in it.
func (a arguments) anySecret(test func(name string) bool) bool {
	return slices.ContainsFunc(a.secrets, func(path access.ArgumentPath) bool { return len(path) == 0 || test(path[0]) })
}

// mayCause reports whether a fault may be only the redaction's.
func (a arguments) mayCause(fault problem.Problem) bool {
	return a.anySecret(func(name string) bool {
		rest, within := strings.CutPrefix(fault.Path, name)
		return fault.Path == "" || within && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}
