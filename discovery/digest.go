package discovery

import (
	"bytes"
	"cmp"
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
	compact, err := jsontext.AppendFormat(nil, []byte(schema))
	if err != nil {
		return nil, fmt.Errorf("reading the schema: %w", err)
	}
	root, _ := jsontree.Parse(compact, jsontree.Strict, jsontree.AnyDepth) // It has just been read.
	properties, required := cmp.Or(root.Get("properties"), jsontree.NewObject()), cmp.Or(root.Get("required"), jsontree.NewArray())
	switch {
	case !root.Is(jsontree.Object):
		return nil, errors.New("the schema is not a JSON object")
	case !properties.Is(jsontree.Object):
		return nil, errors.New(`the schema's "properties" has the wrong type; write it as {…}`)
	case !required.Is(jsontree.Array):
		return nil, errors.New(`the schema's "required" has the wrong type; write it as […]`)
	case properties.Get(DigestArgument) != nil:
		return nil, fmt.Errorf("the schema has a property named %q, which lazy discovery needs for itself; rename the field or use another mode", DigestArgument)
	}
	properties.Set(DigestArgument, jsontree.NewObject().Set("type", jsontree.NewString("string")).Set("const", jsontree.NewString(Digest(schema))))
	required.Add("", jsontree.NewString(DigestArgument))
	return root.Set("properties", properties).Set("required", required).JSON(), nil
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
	var found []jsontree.Member
	previousEnd := 0 // of the member before the first one found, if there is one
	for m, err := range jsontree.Members(args, jsontree.RepeatedNames) {
		switch {
		case err != nil:
			return "", args, fmt.Errorf("reading the arguments: %w", err)
		case m.Name == DigestArgument:
			found = append(found, m)
		case found == nil:
			previousEnd = m.End
		}
	}
	switch {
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
