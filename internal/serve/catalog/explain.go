package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Rule is a kind of decision against a caller.
type Rule string

// The rules, which the root package documents.
const (
	RuleKeyInvalid        Rule = "key-invalid"
	RuleClientInactive    Rule = "client-inactive"
	RuleDeselected        Rule = "deselected"
	RuleUnassigned        Rule = "unassigned"
	RulePublisherInactive Rule = "publisher-inactive"
	RuleOtherEndpoint     Rule = "other-endpoint"
	RulePolicy            Rule = "policy"
	RuleBroken            Rule = "broken"
	RuleMissingClaim      Rule = "missing-claim"
	RuleQuarantined       Rule = "quarantined"
	RuleCondition         Rule = "condition"
	RuleDuplicate         Rule = "duplicate"
)

// A Stop is a decision against a caller, with its kind.
type Stop struct {
	Rule   Rule
	Reason string
}

// An Inquiry is an actor's question about what a caller would get. It names the
// decisions of the caller's [View], and makes none of its own.
type Inquiry struct {
	// Caller has the client and the claims of its key, if it has one.
	Caller access.Caller
	// View is nil for a caller who is not let in, and Barred then says why.
	View   *View
	Barred *Stop

	snapshot *Snapshot
	clientID string
}

// Inquire is [Snapshot.View] for an actor. The error is that the caller's client
// or key, or the publisher, does not exist.
func (s *Snapshot) Inquire(caller access.Caller, only string) (*Inquiry, error) {
	q := &Inquiry{Caller: caller, snapshot: s}
	client, status := s.clientsByName.get(caller.Client), clientapp.Valid
	if caller.KeyID != "" {
		key := s.keys.get(caller.KeyID)
		if key == nil || caller.Client != "" && (client == nil || client.ID != key.Value.ClientID) {
			return nil, txn.NotFound(txn.Key, caller.KeyID)
		}
		client, q.Caller.Claims = s.clients.get(key.Value.ClientID), key.Value.Key.Claims
	}
	if client == nil {
		return nil, txn.NotFound(txn.Client, caller.Client)
	}
	if only != "" && !slices.ContainsFunc(s.ordered, func(p *publisher) bool { return p.name == only }) {
		return nil, txn.NotFound(txn.Toolset, only)
	}
	q.Caller.Client, q.clientID = client.Name, client.ID
	if q.View = s.View(caller, only); q.View != nil {
		return q, nil
	}
	unknown := client.CheckKnown(txn.Client)
	if key := s.keys.get(caller.KeyID); key != nil {
		status, unknown = key.Value.Key.Status(time.Now()), cmp.Or(key.CheckKnown(txn.Key), unknown)
	}
	switch {
	case status != clientapp.Valid:
		q.Barred = &Stop{RuleKeyInvalid, fmt.Sprintf("the key is %s", status)}
	case unknown != nil:
		q.Barred = &Stop{RuleBroken, unknown.Error()}
	default:
		q.Barred = &Stop{RuleClientInactive, fmt.Sprintf("client %q is inactive", client.Name)}
	}
	return q, nil
}

// A Verdict is what becomes of one registered tool.
type Verdict struct {
	Name, Publisher string
	Kind            mapping.Kind
	// PublisherKind says whether that is a toolset or an exposure.
	PublisherKind txn.Kind
	// Tool is nil for one that is deselected.
	Tool *Tool
	// Stop is nil if the caller may use the tool.
	Stop *Stop
}

// Verdicts yields one for each tool of the publishers that the client is assigned, or
// else of all others, by publisher and then by name. It begins at the publisher called from.
// Every tool of the others is stopped.
func (q *Inquiry) Verdicts(assigned bool, from string) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		for _, p := range q.snapshot.ordered {
			if _, has := p.clients[q.clientID]; has != assigned || p.name < from {
				continue
			}
			for _, v := range q.verdictsOf(p) {
				if !yield(v) {
					return
				}
			}
		}
	}
}

func (q *Inquiry) verdictsOf(p *publisher) []Verdict {
	verdicts := make([]Verdict, len(p.tools)+len(p.items))
	for i, t := range slices.Concat(p.tools, p.items) {
		verdicts[i] = q.verdict(t)
	}
	for _, row := range q.snapshot.rows.ofPublisher(p.id) {
		if row.Value.Selected {
			continue
		}
		stop := &Stop{RuleDeselected, "the publisher does not include the tool, or its API no longer has the endpoint"}
		if row.Value.Held {
			stop.Reason = "the endpoint's HTTP method has changed; leave it out and include it again"
		}
		verdicts = append(verdicts, Verdict{Name: row.Name, Kind: row.Value.Kind, Publisher: p.name, PublisherKind: p.kind(), Stop: cmp.Or(q.Barred, stop)})
	}
	slices.SortStableFunc(verdicts, func(a, b Verdict) int { return cmp.Compare(a.Name, b.Name) })
	return verdicts
}

// Lookup returns the verdict on the tool that is called by the name.
func (q *Inquiry) Lookup(name string) (_ Verdict, found bool) {
	t := q.snapshot.tool(name)
	if t == nil {
		return Verdict{}, false
	}
	return q.verdict(t), true
}

// LookupItem is [Inquiry.Lookup] for a prompt's name, or for a URI that is read.
func (q *Inquiry) LookupItem(kind mapping.Kind, name string) (_ Verdict, found bool) {
	var r Reading
	if q.View != nil && kind != mapping.Prompt {
		r, kind = q.View.Resolve(name), mapping.Resource
	}
	if r.Tool == nil {
		if r.Tool = q.snapshot.item(keyOf(kind, name)); r.Tool == nil {
			return Verdict{}, false
		}
	}
	v := q.verdict(r.Tool)
	v.Stop = cmp.Or(v.Stop, stopOf(r.Decision))
	return v, true
}

func (q *Inquiry) verdict(t *Tool) Verdict {
	p := q.snapshot.publishers[t.PublisherID()]
	v := Verdict{Name: t.Name(), Kind: t.Kind(), Publisher: p.name, PublisherKind: p.kind(), Tool: t, Stop: q.Barred}
	if q.View != nil {
		v.Stop = stopOf(q.View.decideListing(t))
	}
	return v
}

// stopOf returns nil for nil.
func stopOf(decision error) *Stop {
	if decision == nil {
		return nil
	}
	if d, named := errors.AsType[*denial](decision); named {
		return &Stop{d.rule, decision.Error()}
	}
	return &Stop{RuleBroken, decision.Error()}
}
