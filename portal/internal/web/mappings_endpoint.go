package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/source/kinds"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

type endpointRulesPage struct {
	catalogForm
	Listing mapping.Listing
	// Flags are the importer's, and the mapping's warnings about the endpoint.
	Flags []string
	// Settings come before the tables of fields, and Provenance after.
	Settings, Provenance []setting
	Request, Response    fieldTable
	// Listed is the schema of the arguments under the saved rules.
	Listed string
}

// editEndpointRules shows and saves the rules of one endpoint. A form that asks
// to open a field, or to add one by its path, is shown again, unsaved, with those rows.
func (v *visit) editEndpointRules() error {
	p := endpointRulesPage{catalogForm: v.catalogForm()}
	m, err := v.admin().Mappings().Get(v.ctx(), p.Name)
	if err != nil {
		return err
	}
	api, err := v.admin().API(v.ctx(), p.Name)
	if err != nil {
		return err
	}
	key := v.r.URL.Query().Get("key")
	listed := slices.IndexFunc(m.Published, func(l mapping.Listing) bool { return l.Key == key })
	described := slices.IndexFunc(api.Endpoints, func(e mapping.Endpoint) bool { return e.Key == key })
	if listed < 0 || described < 0 {
		return fmt.Errorf("endpoint %.100q: %w", key, problem.ErrNotFound)
	}
	e, rules := api.Endpoints[described], m.Endpoints[key]
	p.Listing, p.Listed = m.Published[listed], listedArguments(api, e, rules)
	for _, note := range m.Flagged {
		if note.Key == key {
			p.Flags = append(p.Flags, note.Reason)
		}
	}
	for _, w := range m.Warnings {
		if w.Endpoint == key {
			p.Flags = append(p.Flags, w.Message)
		}
	}
	p.Settings, p.Provenance = forKind(e.Kind, "", endpointSettings(p.Listing, e, &rules)), provenanceSettings(&rules.Provenance)
	p.Settings = append(p.Settings, hintSettings(publish.NewLibrary(kinds.New(), api), &e, &rules)...)
	if v.submitted() {
		if m.Version, err = v.openedAt(); err != nil {
			return err
		}
		var problems problem.List
		problems.Add("", v.fill(p.Settings))
		problems.Add("", v.fill(p.Provenance))
		ruleForm{visit: v}.read(&rules, &problems)
		if v.savesRules() {
			if len(problems) > 0 {
				p.form = v.refused(problems)
			} else if v.save(&p.form, p.Tenant, v.replacingRules(m, m.Endpoints, map[string]mapping.Rules{key: rules})) {
				return v.done(link("mappings", p.Tenant, p.Name), saved)
			}
			for i, fault := range p.Problems {
				p.Problems[i].Path = strings.TrimPrefix(fault.Path, "endpoints."+key+".")
			}
		}
	}
	p.Version = m.Version
	p.Request, p.Response = ruleForm{visit: v}.tables(p.catalogForm, api, e, rules)
	offerFields(p.Provenance, p.Request, p.Response)
	return v.render(page{Template: "endpoint-rules", Title: p.Listing.Name, Script: "catalog.js", Status: p.status}, p)
}

// offerFields gives the settings of provenance the fields to choose from.
func offerFields(settings []setting, request, response fieldTable) {
	for i, s := range settings {
		name, fields := strings.TrimPrefix(s.Name, request.Scope), response
		if name == nextArgumentSetting {
			fields = request
		}
		if s.Widget == "select" && strings.HasPrefix(name, "provenance.") {
			s.Options = s.Options[:1]
			settings[i].control = s.Among(fields.paths())
		}
	}
}

func listedArguments(api *mapping.API, e mapping.Endpoint, rules mapping.Rules) string {
	s, err := publish.NewLibrary(kinds.New(), api).Shape(&e, rules, nil, correlation.Policy{Strategy: correlation.None})
	if err != nil {
		return ""
	}
	text, _ := json.MarshalIndent(s.Input(), "", "  ") // Input is JSON.
	return string(text)
}

func endpointSettings(l mapping.Listing, e mapping.Endpoint, rules *mapping.Rules) []setting {
	settings := []setting{
		textSetting("name", "Name", &rules.Name).example(l.DefaultName).hint("Tools are called {toolset}-{name}, so a change renames them for their callers."),
		textSetting("title", "Title", &rules.Title).example(e.Title),
	}
	if e.REST != nil && e.REST.Body != nil {
		types := e.REST.Body.ContentTypes
		s := choiceSetting("contentType", "Content type", &rules.ContentType, "The default", choices{Names: types})
		if slices.ContainsFunc(types, func(t string) bool { return strings.Contains(t, "*") }) {
			s.Widget = "input" // A range is no choice by itself.
		}
		if len(types) > 0 || rules.ContentType != "" {
			settings = append(settings, s.hint("The API takes "+cmp.Or(strings.Join(types, ", "), "JSON")+"."))
		}
	}
	return append(settings, proseSetting("description", "Description", &rules.Description).example(e.Description).
		hint("Tell a model what the endpoint does, and when to use it. If empty, the API's own words are used."))
}

const nextArgumentSetting = "provenance.next.argument"

func provenanceSettings(p *mapping.Provenance) []setting {
	return []setting{
		choiceSetting("provenance.lastUpdated", "Time of the last update", &p.LastUpdated, "Not told", choices{}).
			opens("Provenance", "Each result says how fresh and how complete it is. Name the response fields that tell."),
		choiceSetting("provenance.more", "Sign of a further page", &p.More, "Not told", choices{}),
		choiceSetting("provenance.next.field", "Cursor or URL of the next page", &p.Next.Field, "The Link header, if there is one", choices{}),
		choiceSetting(nextArgumentSetting, "Argument that takes the cursor", &p.Next.Argument, "None: the field holds a URL", choices{}),
		switchSetting("provenance.complete", "The endpoint always returns everything", &p.Complete),
	}
}
