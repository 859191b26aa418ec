package web

import (
	"encoding/json"
	"maps"

	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// replaceRules makes these the rules of an endpoint. A page shows every stored rule,
// so one that is missing has been taken away on purpose. A save would keep it if it
// hides something, so it is first replaced with "hide: false", and then left out.
func (v *visit) replaceRules(m mapping.Mapping, key string, rules mapping.Rules) error {
	stored := m.Endpoints[key]
	request, response := takenAway(stored.Request, rules.Request), takenAway(stored.Response, rules.Response)
	maps.Insert(request, maps.All(rules.Request))
	maps.Insert(response, maps.All(rules.Response))
	explicit := rules
	explicit.Request, explicit.Response = request, response
	if len(stored.Keep) > 0 && len(rules.Keep) == 0 {
		explicit.Keep = []string{}
	}
	return v.admin().Atomically(v.ctx(), func(admin *toolset.Admin) error {
		saved, err := admin.Mappings().Update(v.ctx(), m.Name, withRules(m, key, explicit))
		if err != nil {
			return err
		}
		rest := saved.Endpoints[key]
		for path := range takenAway(stored.Request, rules.Request) {
			delete(rest.Request, path)
		}
		for path := range takenAway(stored.Response, rules.Response) {
			delete(rest.Response, path)
		}
		_, err = admin.Mappings().Update(v.ctx(), m.Name, withRules(saved, key, rest))
		return err
	})
}

// takenAway returns "hide: false" for each field that was hidden and has no rule left.
func takenAway(stored, left map[string]mapping.Field) map[string]mapping.Field {
	shown := map[string]mapping.Field{}
	for path, rule := range stored {
		if _, ok := left[path]; !ok && rule.Conceals() {
			shown[path] = mapping.Field{}
		}
	}
	return shown
}

// withRules returns the mapping with other rules for one endpoint.
func withRules(m mapping.Mapping, key string, rules mapping.Rules) mapping.Mapping {
	all := map[string]mapping.Rules{}
	maps.Copy(all, m.Endpoints)
	rules.Gone = mapping.Gone{}
	all[key] = rules
	if text, err := json.Marshal(rules); err == nil && string(text) == "{}" {
		delete(all, key)
	}
	m.Endpoints = all
	return m
}

// forgetRules deletes the rules of an endpoint that has gone.
func (v *visit) forgetRules() error {
	m, err := v.admin().Mappings().Get(v.ctx(), v.r.PathValue("name"))
	if err != nil {
		return err
	}
	if m.Version, err = v.openedAt(); err != nil {
		return err
	}
	if err := v.replaceRules(m, v.text("key"), mapping.Rules{}); err != nil {
		return err
	}
	return v.done(link("mappings", v.r.PathValue("tenant"), m.Name), deleted)
}
