package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
)

// A link names a client and a toolset. Claims and arguments are posted, to keep them out of URLs.
func (s *site) routeViewAs() {
	s.handle("GET /view-as", (*visit).viewAs)
	s.handle("POST /view-as", (*visit).viewAs)
	s.handle("POST /view-as/dry-run", (*visit).dryRun)
}

// explains reports whether the actor has a use for View as.
func (v *visit) explains() bool { return v.has(access.Publisher) || v.has(access.Security) }

// An explanation is the screen View as: one form, which holds the caller and any
// call that is being tried.
type explanation struct {
	form
	actor access.Actor
	// Tenants are there to choose from, while the caller has none.
	Tenants []string

	Caller  access.Caller
	Toolset string
	// Who and Claims are the controls of the caller.
	Who, Claims []setting
	// View is nil until there is a caller.
	View *mcpgov.View

	// Tool is the one that is chosen for a dry run, and Arguments are as they were typed.
	Tool, Arguments string
	Run             *mcpgov.DryRun
}

func (v *visit) viewAs() error {
	e, err := v.explain()
	if err != nil {
		return err
	}
	if e.Tool = v.field("try"); e.Tool != "" && e.Tool == v.field("tool") {
		e.Arguments = v.text("arguments")
	}
	return e.render(v)
}

func (v *visit) dryRun() error {
	if err := v.actor.Require(access.Publisher, v.tenant()); err != nil {
		return err
	}
	e, err := v.explain()
	if err != nil {
		return err
	}
	e.Tool, e.Arguments = v.field("tool"), v.text("arguments")
	if e.View != nil {
		r := mcpgov.Request{Toolset: e.Toolset, Tool: e.Tool, Arguments: json.RawMessage(cmp.Or(v.field("arguments"), "{}"))}
		if e.Run, err = v.Gateway.DryRun(v.ctx(), v.actor, e.Caller, r); err != nil {
			e.form = v.refused(err)
		}
	}
	return e.render(v)
}

// explain reads the caller from the form or the query, and asks what it would get.
func (v *visit) explain() (*explanation, error) {
	if !v.explains() {
		return nil, fmt.Errorf("%w: viewing as a client takes the role publisher or security", problem.ErrForbidden)
	}
	e := &explanation{actor: v.actor, Caller: access.Caller{Tenant: v.tenant(), Client: v.field("client")}, Toolset: v.field("toolset")}
	var err error
	if e.Caller.Tenant == "" {
		e.Tenants, err = v.tenants()
		return e, err
	}
	if err := e.addControls(v); err != nil {
		return nil, err
	}
	if err = cmp.Or(v.fill(e.Who), v.fill(e.Claims)); err == nil && e.Caller.Client != "" {
		e.View, err = v.Gateway.ViewAs(v.ctx(), v.actor, e.Caller, e.Toolset)
	}
	if err != nil {
		e.form = v.refused(err)
	}
	return e, nil
}

func (e *explanation) addControls(v *visit) error {
	clientNames, clientsErr := objectNames(v, v.admin().Clients())
	toolsetNames, toolsetsErr := objectNames(v, v.admin().Toolsets())
	toolsetNames = slices.DeleteFunc(toolsetNames, func(name string) bool { return !v.explainsToolset(name) })
	e.Who = []setting{
		choiceSetting("client", "Client application", &e.Caller.Client, "Choose…", clientNames).required(),
		choiceSetting("toolset", "Connected to", &e.Toolset, "All of its toolsets", toolsetNames),
		textSetting("subject", "Subject", &e.Caller.Subject).example("Optional. The user behind the call."),
	}
	e.Claims = claimSettings(&e.Caller.Claims)
	return cmp.Or(clientsErr, toolsetsErr)
}

// explainsToolset reports whether View as would show the actor a toolset's tools.
func (v *visit) explainsToolset(name string) bool {
	return v.has(access.Security) || v.actor.ManagesToolset(v.tenant(), name)
}

func (e *explanation) render(v *visit) error {
	return v.render(page{Template: "view-as", Title: "View as", Status: e.status}, e)
}

// HasClaims reports whether any is typed.
func (e *explanation) HasClaims() bool {
	return slices.ContainsFunc(e.Claims, func(s setting) bool { return s.Value != "" || len(s.Rows) > 0 })
}

// Tries reports whether the actor is offered a dry run of a publisher's tools.
func (e *explanation) Tries(publisher string) bool {
	return publisher != "" && (e.actor.ManagesToolset(e.Caller.Tenant, publisher) || e.actor.ManagesExposure(e.Caller.Tenant, publisher))
}

// Schema returns the chosen tool's input schema for reading, or "" if none is listed.
func (e *explanation) Schema() string {
	for _, t := range e.View.Tools {
		if t.Name == e.Tool {
			return indented(string(t.InputSchema))
		}
	}
	return ""
}

// Rule returns the badge of a rule. One that has no words is shown as it is.
func (*explanation) Rule(r mcpgov.Rule) string {
	return cmp.Or(map[mcpgov.Rule]string{
		mcpgov.RuleClientInactive:    "Inactive client",
		mcpgov.RuleDeselected:        "Not included",
		mcpgov.RuleUnassigned:        "Not assigned",
		mcpgov.RulePublisherInactive: "Switched off",
		mcpgov.RuleOtherEndpoint:     "Another endpoint",
		mcpgov.RulePolicy:            "Policy",
		mcpgov.RuleBroken:            "Cannot be served",
		mcpgov.RuleMissingClaim:      "Missing claim",
		mcpgov.RuleQuarantined:       "Offline",
		mcpgov.RuleCondition:         "Condition",
	}[r], string(r))
}

// Validated reports whether the dry run got as far as its arguments. Of the
// rules, only a condition comes after them.
func (e *explanation) Validated() bool {
	if r := e.Run.Refusal; r != nil {
		return r.Rule == mcpgov.RuleCondition
	}
	return e.Run.Outcome != payloadlog.OutcomeFailed
}
