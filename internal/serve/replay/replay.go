// Package replay decides recorded calls again, under a tenant's present configuration
// and under a planned one, and finds those that the plan would treat differently.
//
// What a record has is put to the runtime's own decision. What it lacks is never made up.
// The [term]s of the decision that read it are left open, and are settled only by being the
// same on both sides, or by the call having met them at the time.
package replay

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve"
	"github.com/mcpgov/mcpgov/internal/serve/catalog"
	"github.com/mcpgov/mcpgov/internal/serve/metatool"
	"github.com/mcpgov/mcpgov/internal/serve/throttle"
	"github.com/mcpgov/mcpgov/internal/shape"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
)

// A Verdict is what a configuration does with a call.
type Verdict string

// The verdicts, which the root package documents.
const (
	Refused     Verdict = "refused"
	Allowed     Verdict = "allowed"
	Held        Verdict = "held"
	Undecidable Verdict = "undecidable"
)

// A Finding is the planned verdict on a call, which is not the present one.
type Finding struct {
	Verdict Verdict
	Reason  string
	// Tool and Client are their present names.
	Tool, Client string
}

// A Replay compares two configurations of a tenant. It is not safe for concurrent use.
type Replay struct {
	present, planned *catalog.Snapshot
	clients          *txn.ClientNames
	engine           access.Engine
	// pipeline has nothing to send, count or record with, and takes no turn from a real call.
	pipeline *serve.Pipeline

	cases     memo[string, *callCase]
	approvals memo[string, bool]
	judged    memo[valuesAt, judgement]
	key       []byte
	// These grow only with the configuration.
	terms      map[toolIn][]term
	conditions map[string]access.Condition
	changes    map[[2]*catalog.Tool]shape.ArgumentChange
}

// New returns a replay. The clients' names are the present ones.
func New(present, planned *catalog.Snapshot, clients *txn.ClientNames, engine access.Engine) *Replay {
	return &Replay{
		present: present, planned: planned, clients: clients, engine: engine,
		pipeline: &serve.Pipeline{Processors: throttle.NewProcessors()},
		cases:    memo[string, *callCase]{}, approvals: memo[string, bool]{}, judged: memo[valuesAt, judgement]{},
		terms: map[toolIn][]term{}, conditions: map[string]access.Condition{}, changes: map[[2]*catalog.Tool]shape.ArgumentChange{},
	}
}

// Counts reports whether a record is that of a call to replay. One of the gateway's own tools is
// not, nor is a repeat of a call that waits for approval. It is asked once for each record.
func (p *Replay) Counts(r *payloadlog.Record) bool {
	if r.ApprovalID == "" {
		return r.Kind != "" || metatool.Named(r.Tool) == 0
	}
	seen := p.approvals[r.ApprovalID]
	p.approvals.put(r.ApprovalID, true)
	return !seen
}

// Compare returns what the plan would do with a record's call, if that is a change or may be one.
// Once ctx is done, the result means nothing.
func (p *Replay) Compare(ctx context.Context, r *payloadlog.Record) (_ Finding, changed bool) {
	call := pastCall{Record: r, Recalled: serve.Recall(r)}
	c := p.caseOf(ctx, &call)
	if c.untouched || call.LackedDigest {
		return Finding{}, false
	}
	call.arguments = argumentsOf(&call)
	planned := p.judge(ctx, &call, c, &c.planned)
	if planned.verdict != Undecidable {
		present := p.judge(ctx, &call, c, &c.present).verdict
		if present == Undecidable {
			present = call.verdict()
		}
		if present == planned.verdict {
			return Finding{}, false
		}
	}
	if c.foreign && planned.reason != "" {
		planned.reason = "the name leads to a tool of another publisher"
	}
	return Finding{Verdict: planned.verdict, Reason: planned.reason, Tool: c.tool, Client: c.client}, true
}

// caseOf works out once what all calls of a tool by one caller have in common. Callers with
// the same claims share that, unless their subjects have a say.
func (p *Replay) caseOf(ctx context.Context, call *pastCall) *callCase {
	client, who := p.clients.Of(call.Client, call.Revision), p.callerOf(call.Record)
	key := appendTexts(p.key[:0], client.ID, call.Client, call.KeyID, call.Endpoint, call.Kind, call.Tool, call.ToolID)
	key = strconv.AppendBool(strconv.AppendBool(key, call.Indirect), call.Subject != "")
	for _, values := range [...][]string{who.Claims.Roles, who.Claims.Scopes, who.Claims.Groups, who.Claims.Omitted, who.unknown} {
		key = appendTexts(key, values...)
	}
	if custom := who.Claims.Custom; len(custom) > 0 {
		for _, name := range slices.Sorted(maps.Keys(custom)) {
			key = appendTexts(appendTexts(key, name), custom[name]...)
		}
	}
	known := func() *callCase {
		c := p.cases[string(key)]
		if c == nil {
			c = p.newCase(ctx, call, who, client)
			p.cases.put(string(key), c)
		}
		return c
	}
	c := known()
	if c.bySubject && c.subject != call.Subject {
		key = append(append(key, 0), call.Subject...) // No claim's name makes an empty list.
		c = known()
	}
	p.key = key
	return c
}

// appendTexts appends a list so that no other gives the same bytes.
func appendTexts(key []byte, texts ...string) []byte {
	key = binary.AppendUvarint(key, uint64(len(texts)))
	for _, text := range texts {
		key = append(binary.AppendUvarint(key, uint64(len(text))), text...)
	}
	return key
}

// maxMemo bounds what is remembered of callers, who choose their subjects, tools' names and arguments.
const maxMemo = 20_000

// A memo forgets everything when it is full.
type memo[K comparable, V any] map[K]V

func (m memo[K, V]) put(key K, value V) {
	if len(m) >= maxMemo {
		clear(m)
	}
	m[key] = value
}
