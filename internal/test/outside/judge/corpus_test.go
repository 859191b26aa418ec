package judge_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/crc64"
	"io"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/outside/judge"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/internal/test/outside/sample"
)

var seed = flag.Uint64("seed", 0, "vary the generated arguments")

func TestTheJudgeAcceptsWhatIsSentForNinetyNinePercentOfTheCorpus(t *testing.T) {
	rig.Corpus(t, "openapi/"+kubernetes)
	var total, accepted, unjudged int
	for _, name := range corpus() {
		t.Run(name, func(t *testing.T) {
			description := rig.Corpus(t, "openapi/"+name)
			operations, err := judge.Load(description)
			require.NoError(t, err)
			p := publish(t, rig.Start(t), description)
			tools := p.byEndpoint(t)

			before := accepted
			for _, op := range operations {
				tool, ok := tools[op.String()]
				if !ok {
					tool, ok = tools[op.ID()]
				}
				err := errors.New("not published")
				if ok {
					err = p.try(t, op, tool)
				}
				if err == nil {
					accepted++
					continue
				}
				if errors.Is(err, judge.ErrUnjudged) {
					unjudged++
				}
				t.Logf("%s: %.700s", op, strings.Join(strings.Fields(err.Error()), " "))
			}
			total += len(operations)
			t.Logf("%d of %d accepted", accepted-before, len(operations))
		})
	}
	t.Logf("%d operations: %d accepted, %d that the judge cannot evaluate, %d failed", total, accepted, unjudged, total-accepted-unjudged)
	require.Equal(t, corpusOperations, total)
	assert.GreaterOrEqual(t, float64(accepted)/corpusOperations, 0.99)
}

// try calls a tool twice, without and with optional arguments, and has both requests judged.
func (p *published) try(t *testing.T, op judge.Operation, tool mcpgov.Tool) error {
	t.Helper()
	seed := crc64.Update(*seed, crc64.MakeTable(crc64.ISO), []byte(op.String()))
	var unjudged error
	for _, generate := range []func(json.RawMessage, uint64) (json.RawMessage, error){sample.Required, sample.Arguments} {
		arguments, err := generate(tool.InputSchema, seed)
		if err != nil {
			return fmt.Errorf("no arguments: %w", err)
		}
		result, err := p.Call(t.Context(), p.caller, mcpgov.Request{Tool: tool.Name, Arguments: arguments})
		require.NoError(t, err)
		if len(p.received) == 0 {
			return fmt.Errorf("not sent: %s", result.Text)
		}
		sent := <-p.received
		if result.IsError() {
			return fmt.Errorf("sent, but failed: %s", result.Text)
		}
		if err := sent.carries(arguments); err != nil {
			return err
		}
		if err := op.Check(sent.Request, sent.body); errors.Is(err, judge.ErrUnjudged) {
			unjudged = err
		} else if err != nil {
			return fmt.Errorf("refused: %w", err)
		}
	}
	return unjudged
}

// carries looks in a request for each string and number of the arguments, because a
// validator accepts a request from which everything optional has been lost.
func (r request) carries(arguments json.RawMessage) error {
	query, _ := url.QueryUnescape(r.URL.RawQuery) // What cannot be decoded is not found.
	form, _ := url.QueryUnescape(string(r.body))
	all := fmt.Sprint(r.URL.Path, query, r.Header, string(r.body), form)
	for dec := jsontext.NewDecoder(strings.NewReader(string(arguments))); ; {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		within, count := dec.StackIndex(dec.StackDepth())
		if isName := within == '{' && count%2 == 1; isName || token.Kind() != '"' && token.Kind() != '0' {
			continue
		}
		text := token.String()
		quoted, _ := json.Marshal(text) // A string always encodes.
		file, err := base64.StdEncoding.DecodeString(text)
		if !strings.Contains(all, text) && !strings.Contains(all, string(quoted)) && (err != nil || !strings.Contains(all, string(file))) {
			return fmt.Errorf("lost: %s, which is %s", dec.StackPointer(), quoted)
		}
	}
}
