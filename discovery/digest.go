package discovery

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
)

// DigestArgument is the argument in which a call to a [Lazy] tool repeats the
// digest of the tool's schema.
const DigestArgument = "_schema"

// Digest returns 16 hexadecimal digits that change whenever schema does, other
// than in its layout. It is short because a model must copy it. It is no secret.
func Digest(schema json.RawMessage) string {
	if compact, err := jsontext.AppendFormat(nil, []byte(schema)); err == nil {
		schema = compact
	}
	sum := sha256.Sum256(schema)
	return hex.EncodeToString(sum[:8])
}

// Describe returns schema with one more required property, [DigestArgument],
// whose only value is the schema's [Digest]. It fails if schema is not a JSON
// object, or has a property of that name already.
//
// The result is for the client to read. Validate a call against the original
// schema, after [TakeDigest].
func Describe(schema json.RawMessage) (json.RawMessage, error) {
	root, err := jsontext.AppendFormat(nil, []byte(schema))
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	if root[0] != '{' {
		return nil, errors.New("the schema is not a JSON object")
	}

	const name = `"` + DigestArgument + `"`
	root, err = extend(root, "properties", "{}", name+`:{"type":"string","const":"`+Digest(schema)+`"}`)
	if err != nil {
		return nil, err
	}
	if root, err = extend(root, "required", "[]", name); err != nil {
		return nil, err
	}
	// The schema was valid, so only a repeated name can have spoiled it.
	if !jsontext.Value(root).IsValid() {
		return nil, fmt.Errorf("the schema has a property named %s, which lazy discovery needs for itself; rename the field or use another mode", name)
	}
	return root, nil
}

// extend adds item to the object or array under a keyword of the compact schema
// root. If the keyword is missing, its value starts as empty.
func extend(root []byte, keyword, empty, item string) ([]byte, error) {
	found, _, err := find(root, keyword)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return addLast(root, `"`+keyword+`":`+empty[:1]+item+empty[1:]), nil
	}
	m := found[0]
	if m.Value[0] != empty[0] {
		return nil, fmt.Errorf("the schema's %q has the wrong type; write it as %c…%c", keyword, empty[0], empty[1])
	}
	return slices.Concat(root[:m.Start], addLast(m.Value, item), root[m.End:]), nil
}

// addLast adds item at the end of a compact object or array.
func addLast(container []byte, item string) []byte {
	last := len(container) - 1
	if last > 1 {
		item = "," + item
	}
	return slices.Concat(container[:last], []byte(item), container[last:])
}

// TakeDigest returns the top-level [DigestArgument] of a call, and the arguments
// without it. Every other byte is kept, duplicate keys included, so that
// validation sees what the client sent. With no such member, digest is empty and
// rest is args. It fails if the member is repeated or is not a string, or if
// malformed JSON keeps it from being found; rest is then args too.
func TakeDigest(args json.RawMessage) (digest string, rest json.RawMessage, err error) {
	mayHold := bytes.Contains(args, []byte(DigestArgument)) || bytes.Contains(args, []byte(`\u00`))
	if !mayHold || jsontext.Value(args).Kind() != '{' {
		return "", args, nil
	}
	found, previousEnd, err := find(args, DigestArgument)
	switch {
	case err != nil:
		return "", args, fmt.Errorf("reading the arguments: %w", err)
	case len(found) == 0:
		return "", args, nil
	case len(found) > 1:
		return "", args, fmt.Errorf("%s is given more than once; give it once", DigestArgument)
	}

	m := found[0]
	unquoted, err := jsontext.AppendUnquote(nil, m.Value)
	if err != nil {
		return "", args, fmt.Errorf("%s must be a string: the const in the tool's schema", DigestArgument)
	}
	before, after := args[:previousEnd], args[m.End:]
	if previousEnd == 0 {
		before = args[:bytes.IndexByte(args, '{')+1]
		after, _ = bytes.CutPrefix(bytes.TrimLeft(after, " \t\r\n"), []byte(","))
	}
	return string(unquoted), slices.Concat(before, after), nil
}

// find returns the top-level members of a JSON object that have the given name, and
// where the member before the first of them ends, or 0 if there is none before it.
func find(object []byte, name string) (found []jsontree.Member, previousEnd int, _ error) {
	for m, err := range jsontree.Members(object, jsontree.RepeatedNames) {
		switch {
		case err != nil:
			return nil, 0, err
		case m.Name == name:
			found = append(found, m)
		case found == nil:
			previousEnd = m.End
		}
	}
	return found, previousEnd, nil
}
