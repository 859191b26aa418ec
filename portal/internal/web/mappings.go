package web

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/internal/source/operation"
	"github.com/mcpgov/mcpgov/registry/access"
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
	s.handle("POST "+one, writersOnly((*visit).editMapping))
	s.handle("GET "+one+"/republish", writersOnly((*visit).importMapping))
	s.handle("POST "+one+"/republish", writersOnly((*visit).importMapping))
	// The key is in the query, since it may be "GET /a/../b".
	s.handle("GET "+one+"/endpoint", (*visit).editEndpointRules)
	s.handleIf("POST "+one+"/endpoint", (*visit).savesRules, writersOnly((*visit).editEndpointRules))
	s.handle("POST "+one+"/forget", writersOnly((*visit).forgetRules))
	s.handle("GET "+one+"/drift", writersOnly((*visit).checkDrift))
	s.handleIf("POST "+one+"/drift", never, writersOnly((*visit).checkDrift))
}

func (v *visit) listMappings() error {
	rows, pages, err := byTenant(v, "mappings", objectsPerPage, v.mappingRows)
	if err != nil {
		return err
	}
	return v.renderCollection(collectionWords{
		Section: "mappings", Title: "API mappings", Noun: "mapping", Columns: []string{"Kind", "Endpoints", "Required policy", "Used by"},
		Lead:  "Imported APIs, with the names and fields that a model sees.",
		Empty: "Upload an OpenAPI or WSDL description, or discover an MCP server. Nothing is exposed until a toolset includes it.",
	}, rows, pages)
}

func (v *visit) mappingRows(a *toolset.Admin, tenant string, q toolset.Query) (rows []collectionRow, next string, err error) {
	mappings, next, err := a.Mappings().Find(v.ctx(), q)
	for _, m := range mappings {
		endpoints := strconv.Itoa(len(m.Published))
		if n := len(m.Skipped); n > 0 {
			endpoints += " (and " + strconv.Itoa(n) + " skipped)"
		}
		using, err := v.usedBy(a, tenant, toolset.KindMapping, m.Name, namesPerCell)
		if err != nil {
			return nil, "", err
		}
		required, err := a.Policies().Get(v.ctx(), m.RequiredPolicy)
		if txn.Failed(err) {
			return nil, "", err
		}
		terms := policyTerms(required)
		policy := m.RequiredPolicy + either(terms != "", " · "+terms, "")
		rows = append(rows, collectionRow{tenant, m.Name, m.Unknown, []string{protocolOf(m), endpoints, policy, using.String()}})
	}
	return rows, next, err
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

// A usedMapping is a mapping with its first toolsets.
type usedMapping struct {
	toolset.Usage
	usedBy
}

func (v *visit) usageOf(a *toolset.Admin, tenant string, m mapping.Mapping) (u usedMapping, err error) {
	u.Mapping = m
	if u.usedBy, err = v.usedBy(a, tenant, toolset.KindMapping, m.Name, namesPerCell); err == nil {
		u.Toolsets, err = v.whole(a, u.First)
	}
	return u, err
}

// mappingUsage returns that of the mapping in the request's path.
func (v *visit) mappingUsage() (u usedMapping, err error) {
	err = v.reading(v.tenant(), func(a *toolset.Admin) error {
		m, err := a.Mappings().Get(v.ctx(), v.r.PathValue("name"))
		if err == nil {
			u, err = v.usageOf(a, v.tenant(), m)
		}
		return err
	})
	return u, err
}

// endpointsPerPage is the length of a page of a mapping's endpoints.
const endpointsPerPage = 100

type mappingPage struct {
	catalogForm
	mapping.Publication
	Protocol string
	// Endpoints are those that Window shows.
	Endpoints []mappingEndpoint
	Window    window
	// Waiting are the keys that have rules and no endpoint.
	Waiting []string
	// Toolsets are the first of UsedBy, with their warnings.
	Toolsets []toolset.Toolset
	UsedBy   usedBy
	Settings []setting
	// Guide leads on to a first call, while the mapping is in no toolset.
	Guide string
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
	p := mappingPage{catalogForm: v.catalogForm(), Publication: m.Publication, Protocol: protocolOf(m), Toolsets: usage.Toolsets, UsedBy: usage.usedBy}
	for i, t := range p.Toolsets { // The page has the mapping's own warning of these.
		p.Toolsets[i].Warnings = slices.DeleteFunc(t.Warnings, func(w toolset.Warning) bool { return w.Kind == toolset.Withheld })
	}
	if p.Settings, err = v.mappingSettings(&m); err != nil {
		return err
	}
	own := func() string { return link("mappings", p.Tenant, m.Name) }
	if answered, err := submit(v, &p.form, (*toolset.Admin).Mappings, &m, p.Settings, "mappings", own); answered {
		return err
	}
	p.Version = m.Version
	if len(p.Toolsets) == 0 && v.has(access.Admin) {
		p.Guide = link("start", p.Tenant, p.Name, string(targetStep))
	}
	flagged := map[string]bool{}
	for _, note := range m.Flagged {
		flagged[note.Key] = true
	}
	p.Window = v.window("endpoints", link("mappings", p.Tenant, p.Name), endpointsPerPage).over(len(m.Published), func(i int) string {
		l := m.Published[i]
		return strings.Join([]string{l.Method, l.Name, l.Key, l.Title, l.Path}, " ")
	})
	for _, l := range within(p.Window, m.Published) {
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
	policies, err := choicesOf(v, v.tenant(), (*toolset.Admin).Policies)
	name, hide := nameSetting(&m.Name), hideSetting(m)
	required := choiceSetting("requiredPolicy", "Required policy", &m.RequiredPolicy, "None", policies).hint("Every call must pass it, besides its toolset's.")
	byTeam := v.mayWrite() == nil && !v.has(access.Admin)
	if byTeam {
		name.Help += " Yours can be named " + txn.Few(v.actor.Mappings, 10) + "."
		required.Help += " Only an admin can lift it."
	}
	hide.Help += either(byTeam, " Only an admin can show it again.", " Delete a name to show it again.")
	settings := []setting{
		name,
		required,
		publishersSetting(&m.Publishers, limitsAll).example("Its team and admins only"),
		hide,
	}
	// One without endpoints is new, or may have had them all skipped for want of a relay. A team can only take relays away.
	if protocol := protocolOf(*m); (protocol == "" || protocol == mapping.MethodMCP) && (!byTeam || len(m.Relay) > 0) {
		settings = append(settings, relaySetting(&m.Relay))
	}
	return settings, err
}

// hideSetting edits the names that a mapping hides. The control shows every stored one, so
// one that is missing has been taken away on purpose.
func hideSetting(m *mapping.Mapping) setting {
	s, stored := listSetting("hide", "Fields to hide everywhere", &m.Hide), m.Hide
	s.set = func(typed string) (err error) {
		m.Hide, err = byCommas.read(typed)
		m.Show = publish.ShownNames(stored, m.Hide)
		return err
	}
	return s.example("email").hint("The API's own names, one on each line, in any case. Each is removed from every response and error, at any depth.")
}
