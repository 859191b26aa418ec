package web

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/store"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func (s *site) routeMappings() {
	const one = "/mappings/{tenant}/{name}"
	create := tenantFirst("mappings", "New mapping", (*visit).importMapping)
	s.handle("GET /mappings", (*visit).listMappings)
	s.handle("GET /mappings/new", create)
	s.handle("POST /mappings/new", create)
	s.handle("GET "+one, (*visit).editMapping)
	s.handle("POST "+one, adminsOnly((*visit).editMapping))
	s.handle("GET "+one+"/republish", adminsOnly((*visit).importMapping))
	s.handle("POST "+one+"/republish", adminsOnly((*visit).importMapping))
	// The key is in the query, since it may be "GET /a/../b".
	s.handle("GET "+one+"/endpoint", (*visit).editEndpointRules)
	s.handle("POST "+one+"/endpoint", adminsOnly((*visit).editEndpointRules))
	s.handle("POST "+one+"/forget", adminsOnly((*visit).forgetRules))
	s.handle("GET "+one+"/drift", adminsOnly((*visit).checkDrift))
	s.handle("POST "+one+"/drift", adminsOnly((*visit).checkDrift))
}

func (v *visit) listMappings() error {
	tenants, err := v.tenants()
	if err != nil {
		return err
	}
	book, err := v.policyBook()
	if err != nil {
		return err
	}
	var rows []collectionRow
	for _, tenant := range tenants {
		usages, _, err := v.Gateway.Admin(v.actor, tenant).ByMapping(v.ctx(), store.Page{})
		if err != nil {
			return err
		}
		for _, u := range usages {
			endpoints := strconv.Itoa(len(u.Mapping.Published))
			if n := len(u.Mapping.Skipped); n > 0 {
				endpoints += " (and " + strconv.Itoa(n) + " skipped)"
			}
			var using []string
			for _, t := range u.Toolsets {
				using = append(using, t.Name)
			}
			required := u.Mapping.RequiredPolicy
			if condition := book.Condition(tenant, required); condition != "" {
				required += " · " + condition
			}
			rows = append(rows, collectionRow{tenant, u.Mapping.Name, u.Mapping.Unknown, []string{protocolOf(u.Mapping), endpoints, required, strings.Join(using, ", ")}})
		}
	}
	return v.renderCollection(collectionWords{
		Section: "mappings", Title: "API mappings", Noun: "mapping", Columns: []string{"Kind", "Endpoints", "Required policy", "Used by"},
		Lead:  "Imported APIs, with the names and fields that a model sees.",
		Empty: "Upload an OpenAPI or WSDL description, or discover an MCP server. Nothing is exposed until a toolset includes it.",
	}, rows)
}

// protocolOf returns REST, SOAP or MCP, or "" for a mapping without endpoints.
func protocolOf(m mapping.Mapping) string {
	if len(m.Published) == 0 {
		return ""
	}
	if method := m.Published[0].Method; operation.IsProtocol(method) {
		return method
	}
	return "REST"
}

// mappingUsage returns the mapping of the request's path, with its toolsets.
func (v *visit) mappingUsage() (toolset.Usage, error) {
	m, err := v.admin().Mappings().Get(v.ctx(), v.r.PathValue("name"))
	if err != nil {
		return toolset.Usage{}, err
	}
	all, _, err := v.admin().Toolsets().List(v.ctx(), store.Page{})
	return toolset.Usage{Mapping: m, Toolsets: slices.DeleteFunc(all, func(t toolset.Toolset) bool {
		return !slices.ContainsFunc(t.Mappings, func(b toolset.Binding) bool { return b.Mapping == m.Name })
	})}, err
}

type mappingPage struct {
	catalogForm
	mapping.Publication
	Protocol  string
	Endpoints []mappingEndpoint
	// Waiting are the keys that have rules and no endpoint.
	Waiting  []string
	Toolsets []toolset.Toolset
	Settings []setting
}

type mappingEndpoint struct {
	mapping.Listing
	// Rules counts its field rules.
	Rules   int
	Flagged bool
	// Withholds reports that some of its fields wait for a rule.
	Withholds bool
}

// editMapping shows a mapping, and saves or deletes it. Its rules stay as they are.
func (v *visit) editMapping() error {
	usage, err := v.mappingUsage()
	if err != nil {
		return err
	}
	m := usage.Mapping
	p := mappingPage{catalogForm: v.catalogForm(), Publication: m.Publication, Protocol: protocolOf(m), Toolsets: usage.Toolsets}
	for i, t := range p.Toolsets { // The page has the mapping's own warning of these.
		p.Toolsets[i].Warnings = slices.DeleteFunc(t.Warnings, func(w toolset.Warning) bool { return w.Kind == toolset.Withheld })
	}
	if p.Settings, err = v.mappingSettings(&m); err != nil {
		return err
	}
	own := func() string { return link("mappings", p.Tenant, m.Name) }
	if answered, err := submit(v, &p.form, v.admin().Mappings(), &m, p.Settings, "mappings", own); answered {
		return err
	}
	p.Version = m.Version
	flagged := map[string]bool{}
	for _, note := range m.Flagged {
		flagged[note.Key] = true
	}
	for _, l := range m.Published {
		rules := m.Endpoints[l.Key]
		if l.Method == mapping.MethodSOAP {
			_, local, _ := strings.Cut(l.Path, "}")
			l.Path = cmp.Or(local, l.Path)
		}
		withholds := slices.ContainsFunc(m.Warnings, func(w mapping.Warning) bool { return w.Endpoint == l.Key && w.Kind == mapping.FieldsWithheld })
		p.Endpoints = append(p.Endpoints, mappingEndpoint{l, len(rules.Request) + len(rules.Response) + len(rules.Keep), flagged[l.Key], withholds})
	}
	for _, key := range slices.Sorted(maps.Keys(m.Endpoints)) {
		if m.Endpoints[key].Gone.Operation != "" {
			p.Waiting = append(p.Waiting, key)
		}
	}
	return v.render(page{Template: "mapping", Title: p.Name, Status: p.status, Unknown: m.Unknown}, p)
}

func (v *visit) mappingSettings(m *mapping.Mapping) ([]setting, error) {
	policies, err := objectNames(v, v.admin().Policies())
	return []setting{
		nameSetting(&m.Name),
		choiceSetting("requiredPolicy", "Required policy", &m.RequiredPolicy, "None", policies).hint("Every call must pass it, besides its toolset's."),
		publishersSetting(&m.Publishers),
	}, err
}
