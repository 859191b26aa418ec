// Package toolset is the publishing service. It bundles the endpoints of
// mappings into toolsets, assigns those to client applications, and keeps
// everything that they refer to: targets, auth profiles, policies and keys.
//
// Start with a gateway's Admin, or with [NewAdmin] in a program that serves no
// tools. Each call checks the actor's authority, checks the value, and saves it
// with its history and its registry rows in one transaction.
//
// Publishing an API takes four objects: a mapping that holds what an importer
// read, a target that has its URL, a client application, and a [Toolset] that
// names the three. Saving them again at every start changes nothing.
package toolset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcpgov/mcpgov/correlation"
	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/internal/shape/cut"
	"github.com/mcpgov/mcpgov/internal/shape/names"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/prompt"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Toolset offers AI clients a selection of endpoints, which may come from
// several mappings. Each becomes the tool or prompt "{toolset}-{endpoint}",
// or a resource under its own URI.
type Toolset struct {
	Name  string `json:"name"`
	Title string `json:"title,omitempty"`
	// Status, if empty, keeps the stored one, and makes a new toolset active.
	Status Status `json:"status,omitempty"`
	// Prompt is the base of the system prompt that clients are given.
	Prompt      string             `json:"prompt,omitempty"`
	Discovery   discovery.Mode     `json:"discovery,omitempty"`
	PayloadLog  payloadlog.Config  `json:"payloadLog,omitzero"`
	Correlation correlation.Policy `json:"correlation,omitzero"`
	// OutputSchema lists each tool with the schema of its result. It is off by
	// default, because a client that checks results discards any that departs
	// from the schema, and an API's answers often do.
	OutputSchema bool `json:"outputSchema,omitempty"`
	// RateLimit bounds the calls of each tool, by all clients together.
	RateLimit clientapp.RateLimit `json:"rateLimit,omitzero"`
	// ResultLimit is the most tokens in a result. A longer one is cut, and held so that
	// the caller can read the rest with read_result. Zero means no limit.
	ResultLimit int `json:"resultLimit,omitzero"`

	Mappings []Binding    `json:"mappings"`
	Clients  []Assignment `json:"clients,omitempty"`

	// Warnings are set by reads, and ignored in what is saved.
	Warnings []Warning `json:"warnings,omitempty"`
	// Unknown is set by reads, and names any stored content that this version does
	// not know. Such content denies what it governs, and saving keeps it.
	Unknown string `json:"unknown,omitempty"`
	// Version is set by the store. Saving with one that is no longer current
	// is refused; zero saves regardless.
	Version int64 `json:"version,omitempty"`
}

// A Status says whether a toolset publishes its tools.
type Status string

// The statuses of a toolset.
const (
	Active   Status = "active"
	Inactive Status = "inactive"
)

// Validate returns an error if the status is neither empty nor known.
func (s Status) Validate() error {
	if s != "" && s != Active && s != Inactive {
		return fmt.Errorf("%q is not a status; use %s or %s", s, Active, Inactive)
	}
	return nil
}

// SuggestedResultLimit is the [Toolset.ResultLimit] that the Portal gives a new toolset.
// It leaves a margin below the 25,000 tokens at which some clients refuse a result.
const SuggestedResultLimit = 20_000

// AllEndpoints in [Binding.Include] stands for every endpoint that the mapping
// has when the toolset is saved. One that a republish adds is not included.
const AllEndpoints = "*"

// A Binding adds one mapping to a toolset.
type Binding struct {
	Mapping string `json:"mapping"`
	Target  string `json:"target"`
	// Auth names the auth profile, if calls carry a credential.
	Auth string `json:"auth,omitempty"`
	// Policy names the policy of each tool that has none of its own. With
	// neither, being assigned the toolset is enough.
	Policy string `json:"policy,omitempty"`
	// Include chooses the endpoints that become tools, and Exclude takes some out again.
	// An entry is a key, or else "tag:NAME", or a pattern in which * is any text: of keys,
	// as "order*", or of methods with paths, as "DELETE *". One that matches nothing is
	// refused. Saving stores the keys that they come to, as Include, so an endpoint that
	// a republish adds is not included.
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
	// Withhold holds URIs, in which * is any text, that no template or link of an MCP server
	// leads to, whether or not the server lists them. Saving adds the resources in Exclude.
	Withhold []string `json:"withhold,omitempty"`
	// Instructions puts those of the mapping's MCP server at the start of the toolset's prompt,
	// for each caller who may use one of its endpoints. Saving nil stores true if Include
	// has "*" and the mapping has some, so those that a republish brings first are not used.
	Instructions *bool `json:"instructions,omitempty"`
	// Overrides are by endpoint key. That of an endpoint which is not included waits until it is.
	Overrides map[string]Override `json:"overrides,omitempty"`
}

// An Override departs from the toolset's settings for one endpoint.
type Override struct {
	// Name replaces the endpoint's part of the tool's name.
	Name        string         `json:"name,omitempty"`
	Title       string         `json:"title,omitempty"`
	Description string         `json:"description,omitempty"`
	Discovery   discovery.Mode `json:"discovery,omitempty"`
	PayloadLog  *bool          `json:"payloadLog,omitempty"`
	// RateLimit replaces the toolset's for this tool.
	RateLimit clientapp.RateLimit `json:"rateLimit,omitzero"`
	// ResultLimit replaces the toolset's for this tool. A pointer to zero lifts it.
	ResultLimit *int `json:"resultLimit,omitzero"`
	// Keywords are further words by which search_tools finds the tool.
	Keywords discovery.Keywords `json:"keywords,omitzero"`

	// Policy and Auth are the tool's own rules, which live on its registry row.
	// Saving nil keeps the rule that is there, which is how reselecting an
	// endpoint restores it; "" clears it. Reads show them only to an actor who
	// manages the toolset.
	Policy *string `json:"policy,omitempty"`
	Auth   *string `json:"auth,omitempty"`
}

// Settings are the values in effect for one endpoint: its override where it has
// one, else what the mapping and the toolset say.
type Settings struct {
	Title       string              `json:"title,omitempty"`
	Description string              `json:"description,omitempty"`
	Discovery   discovery.Mode      `json:"discovery"`
	PayloadLog  bool                `json:"payloadLog"`
	RateLimit   clientapp.RateLimit `json:"rateLimit,omitzero"`
	ResultLimit int                 `json:"resultLimit,omitzero"`
	Keywords    discovery.Keywords  `json:"keywords,omitzero"`
}

// Effective returns the settings of an endpoint, given its override in the
// toolset and its rules in the mapping. What is no tool is listed in full, and never cut.
func (t Toolset) Effective(o Override, rules mapping.Rules, e mapping.Endpoint) Settings {
	if e.Kind != "" {
		o.Discovery, o.ResultLimit = discovery.Full, new(0)
	}
	return Settings{
		Title:       cmp.Or(o.Title, rules.Title, e.Title),
		Description: cmp.Or(o.Description, rules.Description, e.Description),
		Discovery:   cmp.Or(o.Discovery, t.Discovery, discovery.Full),
		PayloadLog:  *cmp.Or(o.PayloadLog, &t.PayloadLog.Enabled),
		RateLimit:   cmp.Or(o.RateLimit, t.RateLimit),
		ResultLimit: *cmp.Or(o.ResultLimit, &t.ResultLimit),
		Keywords:    o.Keywords,
	}
}

// validate checks the values that a toolset and an override share.
func (s Settings) validate() error {
	var problems problem.List
	problems.Add("discovery", s.Discovery.Validate())
	problems.Add("rateLimit", s.RateLimit.Validate())
	problems.Add("resultLimit", cut.CheckLimit(s.ResultLimit))
	problems.Add("keywords", s.Keywords.Validate())
	return problems.Err()
}

// An Assignment gives a client application the toolset, and composes its prompt.
type Assignment struct {
	Client string `json:"client"`
	// UseClientPrompt adds the client's own prompt after the toolset's.
	UseClientPrompt bool          `json:"useClientPrompt,omitempty"`
	CustomPrompt    prompt.Custom `json:"customPrompt,omitzero"`
}

// Layers returns the three layers of the prompt for an assignment, given the
// client's own prompt. [prompt.Compose] makes the text of them. They lack the
// servers' instructions, which [Binding.InstructionsOf] gives.
func (t Toolset) Layers(a Assignment, clientPrompt string) prompt.Layers {
	return prompt.Layers{Toolset: t.Prompt, Client: clientPrompt, UseClient: a.UseClientPrompt, Custom: a.CustomPrompt}
}

// Validate returns a [problem.List] of what is wrong with the toolset by itself.
// Saving also checks its references and its tools' names.
func (t Toolset) Validate() error {
	var problems problem.List
	problems.Add("name", names.Identifier(t.Name))
	problems.Add("status", t.Status.Validate())
	problems.Add("", t.Effective(Override{}, mapping.Rules{}, mapping.Endpoint{}).validate())
	problems.Add("payloadLog", t.PayloadLog.Validate())
	problems.Add("correlation", t.Correlation.Validate())
	if len(t.Mappings) == 0 {
		problems.Addf("mappings", "a toolset needs at least one mapping")
	}
	for i, b := range t.Mappings {
		at := bindingPath(i)
		if slices.ContainsFunc(t.Mappings[:i], func(earlier Binding) bool { return earlier.Mapping == b.Mapping }) {
			problems.Addf(at+".mapping", "mapping %q is in the toolset already", b.Mapping)
		}
		for _, key := range slices.Sorted(maps.Keys(b.Overrides)) {
			problems.Add(at+".overrides."+key, b.Overrides[key].validate())
		}
	}
	for i, a := range t.Clients {
		at := fmt.Sprintf("clients[%d]", i)
		if slices.ContainsFunc(t.Clients[:i], func(earlier Assignment) bool { return earlier.Client == a.Client }) {
			problems.Addf(at+".client", "client %q is assigned already", a.Client)
		}
		problems.Add(at+".customPrompt", a.CustomPrompt.Validate())
	}
	return problems.Err()
}

func (o Override) validate() error {
	var problems problem.List
	if o.Name != "" {
		problems.Add("name", names.Identifier(o.Name))
	}
	problems.Add("", Toolset{}.Effective(o, mapping.Rules{}, mapping.Endpoint{}).validate())
	return problems.Err()
}

func bindingPath(i int) string { return fmt.Sprintf("mappings[%d]", i) }
