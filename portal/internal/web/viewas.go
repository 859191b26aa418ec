package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A link names a client, a key and a toolset. Claims and arguments are posted, to keep them out of URLs.
func (s *site) routeViewAs() {
	s.handle("GET /view-as", (*visit).viewAs)
	s.handleIf("POST /view-as", never, (*visit).askAgain)
	s.handleIf("POST /view-as/dry-run", never, (*visit).dryRun)
}

// explains reports whether the actor has a use for View as.
func (v *visit) explains() bool { return v.has(access.Publisher) || v.has(access.Security) }

func (v *visit) mayExplain() error {
	if !v.explains() {
		return fmt.Errorf("%w: viewing as a client takes the role publisher or security", problem.ErrForbidden)
	}
	return nil
}

// An explanation is the screen View as: one form, which holds the caller and any
// call that is being tried.
type explanation struct {
	form
	actor access.Actor
	// Tenants are there to choose from, while the caller has none.
	Tenants choices

	Caller  access.Caller
	Toolset string
	// Who and Claims are the controls of the caller.
	Who, Claims []setting
	// Keys are the client's first, and any other that is chosen. MoreKeys reports that it has more.
	Keys     []clientapp.Key
	MoreKeys bool
	// Forgotten reports that the address leads to a form that is no longer kept.
	Forgotten bool
	// View is nil until there is a caller.
	View *mcpgov.ViewPage
	// Query selected the view's page.
	Query mcpgov.ViewQuery

	// Tool is the one that is chosen for a dry run, and Arguments are as they were typed.
	Tool, Arguments string
	// Schema is its input schema for reading, or "" if none is listed.
	Schema string
	Run    *mcpgov.DryRun
}

func (v *visit) viewAs() error {
	e, err := v.explain()
	if err != nil {
		return err
	}
	e.Tool = v.field(either(v.r.Form.Has("try"), "try", "tool")) // Turning a page keeps a dry run's form.
	if e.Tool != "" && e.Tool == v.field("tool") {
		e.Arguments = v.text("arguments")
	}
	if e.View != nil && v.r.PostForm.Has("run") {
		r := mcpgov.Request{Toolset: e.Toolset, Arguments: json.RawMessage(cmp.Or(v.field("arguments"), "{}"))}
		r.Kind, r.Tool = e.tried()
		if e.Run, err = v.Gateway.DryRun(v.ctx(), v.actor, e.Caller, r); err != nil {
			e.form = v.refused(err)
		}
	}
	return e.render(v)
}

func (v *visit) dryRun() error {
	if err := v.actor.Require(access.Publisher, v.tenant()); err != nil {
		return err
	}
	v.r.PostForm.Set("run", "")
	return v.askAgain()
}

// explain reads the caller from the form or the query, and asks what it would get.
func (v *visit) explain() (*explanation, error) {
	if err := v.mayExplain(); err != nil {
		return nil, err
	}
	forgotten, err := v.recall()
	if err != nil {
		return nil, err
	}
	e := &explanation{actor: v.actor, Forgotten: forgotten, Caller: access.Caller{Tenant: v.tenant(), Client: v.field("client")}, Toolset: v.field("toolset")}
	if e.Caller.Tenant == "" {
		e.Tenants, err = v.tenantChoices()
		return e, err
	}
	if err := e.addControls(v); err != nil {
		return nil, err
	}
	if err = e.readCaller(v); err == nil && e.Caller.Client != "" {
		toolsAfter, withheldAfter, _ := strings.Cut(v.field("turn"), "/")
		e.Query = mcpgov.ViewQuery{Toolset: e.Toolset, Search: v.field("search"), ToolsAfter: toolsAfter, WithheldAfter: withheldAfter, Limit: rowsPerPage}
		e.View, err = v.Gateway.ViewAsPage(v.ctx(), v.actor, e.Caller, e.Query)
	}
	if err != nil {
		e.form = v.refused(err)
	}
	return e, nil
}

// readCaller passes over typed claims if a key is chosen, which has its own.
func (e *explanation) readCaller(v *visit) error {
	whoErr, claimsErr := v.fill(e.Who), v.fill(e.Claims)
	if err := cmp.Or(e.chooseKey(v), whoErr); err != nil || e.Caller.KeyID == "" {
		return cmp.Or(err, claimsErr)
	}
	e.Caller.Claims = access.Claims{}
	return nil
}

// SeesKeys reports whether the actor may choose among a client's keys.
func (e *explanation) SeesKeys() bool { return e.actor.Has(access.Admin, e.Caller.Tenant) }

// ListHelp says how claims are typed.
func (*explanation) ListHelp() string { return listHelp }

func (e *explanation) addControls(v *visit) error {
	clients, clientsErr := choicesOf(v, v.tenant(), (*toolset.Admin).Clients)
	toolsets, toolsetsErr := choicesOf(v, v.tenant(), (*toolset.Admin).Toolsets)
	toolsets.Names = slices.DeleteFunc(toolsets.Names, func(name string) bool { return !v.explainsToolset(name) })
	e.Who = []setting{
		choiceSetting("client", "Client application", &e.Caller.Client, "Choose…", clients).required(),
		choiceSetting("toolset", "Connected to", &e.Toolset, "All of its toolsets", toolsets),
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
	if e.View != nil && e.Tool != "" { // The tool may be on another page.
		kind, name := e.tried()
		named, err := v.Gateway.ViewAsPage(v.ctx(), v.actor, e.Caller, mcpgov.ViewQuery{Toolset: e.Toolset, Search: name})
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(named.Tools, func(t mcpgov.OfferedTool) bool { return t.Name == name && t.Kind == kind }); i >= 0 {
			e.Schema = indented(string(named.Tools[i].InputSchema))
		}
	}
	return v.render(page{Template: "view-as", Title: "View as", Status: e.status}, e)
}

// tried takes apart what is chosen for a dry run. No tool is listed with a colon in its
// name, so one stands after the kind of anything else.
func (e *explanation) tried() (_ mapping.Kind, name string) {
	if kind, name, isItem := strings.Cut(e.Tool, ":"); isItem {
		return mapping.Kind(kind), name
	}
	return "", e.Tool
}

// Offered words how much the caller gets.
func (e *explanation) Offered() string { return toolsAndItems(e.View.Offered, e.View.OfferedItems) }

// Withheld words how much of the page it does not.
func (e *explanation) Withheld() string {
	items := slices.DeleteFunc(slices.Clone(e.View.Withheld), func(t mcpgov.WithheldTool) bool { return t.Kind == "" })
	return toolsAndItems(len(e.View.Withheld), len(items))
}

// HasClaims reports whether any is typed.
func (e *explanation) HasClaims() bool {
	return slices.ContainsFunc(e.Claims, func(s setting) bool { return s.Value != "" || len(s.Rows) > 0 })
}

// Tries reports whether the actor is offered a dry run of a publisher's tools.
func (e *explanation) Tries(publisher string) bool {
	return publisher != "" && (e.actor.ManagesToolset(e.Caller.Tenant, publisher) || e.actor.ManagesExposure(e.Caller.Tenant, publisher))
}

// Whole reports whether the page has every tool of the view.
func (e *explanation) Whole() bool {
	return e.Query.Search+e.Query.ToolsAfter+e.Query.WithheldAfter+e.View.NextTools+e.View.NextWithheld == ""
}

// Rule returns the badge of a rule. One that has no words is shown as it is.
func (*explanation) Rule(r mcpgov.Rule) string {
	return cmp.Or(map[mcpgov.Rule]string{
		mcpgov.RuleKeyInvalid:        "Invalid key",
		mcpgov.RuleClientInactive:    "Inactive client",
		mcpgov.RuleDeselected:        "Not included",
		mcpgov.RuleUnassigned:        "Not assigned",
		mcpgov.RulePublisherInactive: "Switched off",
		mcpgov.RuleOtherEndpoint:     "Another endpoint",
		mcpgov.RulePolicy:            "Policy",
		mcpgov.RuleBroken:            "Cannot be served",
		mcpgov.RuleMissingClaim:      "Missing claim",
		mcpgov.RuleQuarantined:       "Offline",
		mcpgov.RuleDuplicate:         "Duplicate",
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
