package web

import (
	"encoding/json"
	"maps"

	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// replacingRules returns the change that saves a mapping with other rules, in place of those shown,
// for some endpoints. A page shows every rule, so one that is missing has been taken away on purpose.
// A save would keep it if it hides something, so it is first replaced with "hide: false", and then left out.
func (v *visit) replacingRules(m mapping.Mapping, shown, replaced map[string]mapping.Rules) func(*toolset.Admin) error {
	for key, rules := range replaced {
		request, response := takenAway(shown[key].Request, rules.Request), takenAway(shown[key].Response, rules.Response)
		maps.Copy(request, rules.Request)
		maps.Copy(response, rules.Response)
		if rules.Request, rules.Response = request, response; len(shown[key].Keep) > 0 && len(rules.Keep) == 0 {
			rules.Keep = []string{}
		}
		m = withRules(m, key, rules)
	}
	return func(admin *toolset.Admin) error {
		saved, err := admin.Mappings().Update(v.ctx(), m.Name, m)
		if err != nil || len(replaced) == 0 {
			return err
		}
		for key, rules := range replaced {
			rest := saved.Endpoints[key]
			for path := range takenAway(shown[key].Request, rules.Request) {
				delete(rest.Request, path)
			}
			for path := range takenAway(shown[key].Response, rules.Response) {
				delete(rest.Response, path)
			}
			saved = withRules(saved, key, rest)
		}
		_, err = admin.Mappings().Update(v.ctx(), m.Name, saved)
		return err
	}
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
	key, back := v.text("key"), link("mappings", v.tenant(), m.Name)
	q := question{Verb: "Delete", Object: "the rules of " + key, Back: back, Next: back, Done: deleted}
	_, err = v.saveOrAsk(q, v.replacingRules(m, m.Endpoints, map[string]mapping.Rules{key: {}}))
	return err
}
