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
	verdicts := make([]Verdict, len(p.tools))
	for i, t := range p.tools {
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
		verdicts = append(verdicts, Verdict{Name: row.Name, Publisher: p.name, PublisherKind: p.kind(), Stop: cmp.Or(q.Barred, stop)})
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

func (q *Inquiry) verdict(t *Tool) Verdict {
	p := q.snapshot.publishers[t.PublisherID()]
	v := Verdict{Name: t.Name(), Publisher: p.name, PublisherKind: p.kind(), Tool: t, Stop: q.Barred}
	if q.View != nil {
		if decision := q.View.Decide(t); decision != nil {
			v.Stop = &Stop{RuleBroken, decision.Error()}
			if d, named := errors.AsType[*denial](decision); named {
				v.Stop.Rule = d.rule
			}
		}
	}
	return v
}
