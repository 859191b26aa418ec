package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/serve/approvals"
	"github.com/mcpgov/mcpgov/oversight/approval"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/store"
)

// ApprovalRules returns the rules that make a call wait, given what [View.Admit] has
// passed. The error is as for that.
func (v *View) ApprovalRules(ctx context.Context, t *Tool, arguments json.RawMessage) ([]approval.Rule, error) {
	return v.approvalRules(t, func(rule *access.CompiledPolicy) (bool, error) {
		return rule.NeedsApproval(ctx, access.Call{Caller: v.Caller, Tool: t.Facts(), Arguments: arguments})
	})
}

// PossibleApprovalRules returns the rules that may make a call wait, of a tool that [View.Decide] has passed.
func (v *View) PossibleApprovalRules(t *Tool) ([]approval.Rule, error) {
	return v.approvalRules(t, func(rule *access.CompiledPolicy) (bool, error) {
		return rule.MayNeedApproval(context.Background(), v.Caller, t.Facts()), nil // The engine's cost limit bounds it.
	})
}

func (v *View) approvalRules(t *Tool, holds func(*access.CompiledPolicy) (bool, error)) (rules []approval.Rule, err error) {
	for i, id := range t.policies {
		policy := v.snapshot.policies[id]
		if policy == nil || policy.Value.Approval == nil || slices.Contains(t.policies[:i], id) {
			continue
		}
		applies := true
		if policy.Value.Approval.When != "" {
			var compiled *access.CompiledPolicy
			if compiled, err = v.snapshot.rule(policy, t); err == nil {
				applies, err = holds(compiled)
			}
		}
		if err != nil {
			return nil, err
		}
		if applies {
			rule := approval.Rule{Policy: policy.Name, Approval: *policy.Value.Approval}
			rule.Groups = slices.Clone(rule.Groups)
			rules = append(rules, rule)
		}
	}
	return rules, nil
}

// ApprovalBasis returns a digest of the configuration that an approval is given under: the
// tool's policies, and all that turns its arguments into a downstream request.
func (v *View) ApprovalBasis(t *Tool) string {
	parts := []string{t.requestBasis.get(t.newRequestBasis), versionOf(t.target), versionOf(t.profile), strconv.FormatInt(t.row.Value.Rebindings, 10)}
	for _, id := range t.policies {
		parts = append(parts, versionOf(v.snapshot.policies[id]))
	}
	for _, id := range [...]string{v.client.ID, t.PublisherID(), t.row.Value.Mapping} {
		if epochs := v.snapshot.epochs[id]; epochs != nil {
			parts = append(parts, epochs.Value[id].Rollback)
		}
	}
	return digest(parts)
}

// versionOf differs after any change to an object, even one that is undone.
func versionOf[T any](o *txn.Object[T]) string {
	if o == nil {
		return ""
	}
	return fmt.Sprint(o.ID, "@", o.Version)
}

// newRequestBasis goes by content and not by version, since a mapping holds other endpoints too.
func (t *Tool) newRequestBasis() string {
	if t.exposure != nil {
		return ""
	}
	compiled, err := t.Compiled()
	if err != nil {
		return "broken"
	}
	key := t.row.Value.Endpoint
	endpoint := *t.library.Endpoint(key)
	endpoint.Title, endpoint.Description, endpoint.Output, endpoint.OutputHeaders = "", "", nil, nil
	rules, _ := t.mapping.Value.rules(key) // The tool has compiled, and all of this was read from JSON.
	content, _ := json.Marshal([]any{endpoint, rules.Request, rules.ContentType, compiled.Route.Correlation})
	if endpoint.SOAP == nil {
		return digest([]string{string(content)})
	}
	return digest([]string{string(content), string(t.library.stored.Value.XMLTypes)})
}

// KeyName returns the name of the caller's key, or "".
func (v *View) KeyName() string {
	if key := v.snapshot.keys.get(v.Caller.KeyID); key != nil {
		return key.Value.Key.Name
	}
	return ""
}

// Approvals is [Snapshot.Approvals] for the configuration in view.
func (v *View) Approvals(state store.State) approvals.Book {
	return v.snapshot.Approvals(state, v.Caller.Tenant)
}

// Approvals returns the tenant's requests, as they stand under this configuration.
func (s *Snapshot) Approvals(state store.State, tenant string) approvals.Book {
	return approvals.Book{State: state, Tenant: tenant, Obstacle: s.obstacle}
}

// obstacle returns why a request's call could not be sent now, or "". It only spares people
// a pointless decision: the call itself is decided afresh, by claims that only it may have.
func (s *Snapshot) obstacle(r *approvals.Record) string {
	if int64(s.checkpoint.Revision) < r.Revision {
		return ""
	}
	var v *View
	if client := s.clients.get(r.ClientID); client != nil {
		v = s.View(access.Caller{Tenant: r.Tenant, Client: client.Name, KeyID: r.KeyID}, "")
	}
	if v == nil {
		return "the caller's key or client no longer works"
	}
	t := v.LookupID(r.ToolID)
	switch {
	case t == nil || v.reaches(s.publishers[t.PublisherID()]) != nil:
		return "the client no longer has the tool"
	case s.offline(t):
		return "the tool is quarantined"
	case v.ApprovalBasis(t) != r.Basis:
		return "the tool's target, request or policy has changed"
	}
	if r.KeyID != "" {
		if err := v.Decide(t); err != nil && !errors.Is(err, errNoFunction) {
			return "the caller may no longer use the tool"
		}
	}
	return ""
}
