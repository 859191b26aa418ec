package soap_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/outside/sample"
)

// A client calls tools knowing only their listed schemas and what refusals tell it.
//
// A listing can accept more than its tool: its root cannot hold a choice, and a large
// or recursive one is cut. So after a refusal the client leaves out the smallest
// optional part around the place named, or adds a top-level argument that is asked for.
type client struct {
	*published
	// Of the samples, corrected counts those sent after a refusal of top-level arguments
	// only, and pruned those sent after a refusal of anything deeper.
	samples, corrected, pruned int
}

// try calls a tool with generated arguments, and returns the requests that were sent.
func (c *client) try(t *testing.T, operation string) (requests []request, _ error) {
	t.Helper()
	tool, ok := c.tools[operation]
	if !ok {
		return nil, errors.New("not published")
	}
	compiler := newCompiler()
	require.NoError(t, compiler.AddResource("urn:listed", decode(t, tool.InputSchema)))
	listed, err := compiler.Compile("urn:listed")
	require.NoError(t, err)

	for round := range uint64(rounds) {
		seed := crc64.Update(*seed*rounds+round, crc64.MakeTable(crc64.ISO), []byte(operation))
		all, err := sample.Arguments(tool.InputSchema, seed)
		fewest, errFewest := sample.Required(tool.InputSchema, seed)
		if err := errors.Join(err, errFewest); err != nil {
			return nil, fmt.Errorf("no arguments: %w", err)
		}
		for _, arguments := range []json.RawMessage{fewest, all} {
			sent, err := c.send(t, operation, listed, decode(t, arguments), decode(t, all))
			if err != nil {
				return nil, err
			}
			requests = append(requests, sent)
		}
	}
	return requests, nil
}

// send calls until a request goes out. It takes each of the spare arguments at most once.
func (c *client) send(t *testing.T, operation string, listed *jsonschema.Schema, given, spare map[string]any) (request, error) {
	t.Helper()
	c.samples++
	for deepest := 0; ; {
		arguments, err := json.Marshal(given)
		require.NoError(t, err)
		refusal := c.call(t, operation, string(arguments)).Error
		if len(c.received) > 0 {
			if deepest == 1 {
				c.corrected++
			} else if deepest > 1 {
				c.pruned++
			}
			sent := <-c.received
			return sent, sent.carries(arguments)
		}
		var path []string
		if len(refusal.Faults) > 0 {
			path = strings.FieldsFunc(refusal.Faults[0].Path, func(r rune) bool { return strings.ContainsRune(".[]", r) })
		}
		deepest = max(deepest, len(path))
		if len(path) == 1 && given[path[0]] == nil && spare[path[0]] != nil {
			given[path[0]] = spare[path[0]]
			delete(spare, path[0])
		} else if given = prune(listed, given, path); given == nil {
			return request{}, fmt.Errorf("not sent: %v", refusal)
		}
	}
}

// prune leaves out the deepest part of a path that the listing can do without, or returns nil.
func prune(listed *jsonschema.Schema, arguments map[string]any, path []string) map[string]any {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if less, ok := without(arguments, path); ok && listed.Validate(less) == nil {
			return less.(map[string]any)
		}
	}
	return nil
}

// without returns a copy of a value that lacks what is at a path, if anything is.
func without(value any, path []string) (_ any, ok bool) {
	switch value := value.(type) {
	case map[string]any:
		less := maps.Clone(value)
		if _, ok = less[path[0]]; len(path) == 1 {
			delete(less, path[0])
		} else {
			less[path[0]], ok = without(less[path[0]], path[1:])
		}
		return less, ok
	case []any:
		less := slices.Clone(value)
		i, err := strconv.Atoi(path[0])
		if err != nil || i >= len(less) {
			return nil, false
		}
		if len(path) == 1 {
			return slices.Delete(less, i, i+1), true
		}
		less[i], ok = without(less[i], path[1:])
		return less, ok
	}
	return nil, false
}

// carries looks in an envelope for each string, number and boolean of the arguments,
// because a validator accepts one from which everything optional has been lost.
func (r request) carries(arguments json.RawMessage) error {
	envelope, err := parse([]byte(r.body))
	if err != nil {
		return err
	}
	all := strings.Join(envelope.values(), "\n")
	for dec := jsontext.NewDecoder(bytes.NewReader(arguments)); ; {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		within, count := dec.StackIndex(dec.StackDepth())
		if isName := within == '{' && count%2 == 1; isName || !strings.ContainsRune(`"0tf`, rune(token.Kind())) {
			continue
		}
		// The type that an element is declared with need not be named.
		if text := token.String(); !strings.Contains(all, text) && dec.StackPointer().LastToken() != "xsiType" {
			return fmt.Errorf("lost: %s, which is %q", dec.StackPointer(), text)
		}
	}
}

func decode(t *testing.T, object json.RawMessage) map[string]any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(object))
	require.NoError(t, err)
	return value.(map[string]any)
}

func newCompiler() *jsonschema.Compiler {
	compiler := jsonschema.NewCompiler()
	compiler.UseRegexpEngine(sample.Regexp)
	compiler.AssertFormat()
	return compiler
}
