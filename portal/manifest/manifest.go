// Package manifest keeps a tenant's configuration as code.
//
// [Parse] and [Load] read manifests strictly, and a [Loader] does so with variables
// or from many files. [Plan] says what one would change,
// and for which clients; [Apply] makes those changes in one transaction; [Sync]
// does so at a server's start, without undoing what others have changed; and
// [Export] writes down what is there. [Rollback] goes back to an earlier revision.
// The package holds no rules of its own: every object goes through the services
// of package toolset, as the actor.
package manifest

import (
	"github.com/mcpgov/mcpgov/internal/shape/jsontree"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/clientapp"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Manifest states objects of one tenant.
//
// Each is the library's own value, with RenamedFrom: the name of the stored
// object that it takes over, unless there is one of its own name already. What
// reads add to a value, such as its version and its warnings, is ignored.
type Manifest struct {
	Tenant       string        `json:"tenant"`
	Targets      []Target      `json:"targets,omitempty"`
	AuthProfiles []AuthProfile `json:"authProfiles,omitempty"`
	Policies     []Policy      `json:"policies,omitempty"`
	Mappings     []Mapping     `json:"mappings,omitempty"`
	Clients      []Client      `json:"clients,omitempty"`
	Toolsets     []Toolset     `json:"toolsets,omitempty"`

	// root is the document that the manifest was read from, if any.
	root *jsontree.Node
	// files has the file of each document that it joins.
	files map[*jsontree.Node]string
}

// stages is the number of rounds in which sections are saved.
const stages = 3

// sections declares each list of a [Manifest]. Each refers only to earlier ones, and toolsets come last.
func (r *run) sections() []section {
	return []section{
		objects[mapping.Target, Target]{
			key: "targets", collection: r.admin.Targets(), stated: &r.Targets, loosening: loosening.target,
			open:         func(t *Target) (*mapping.Target, string) { return &t.Target, t.RenamedFrom },
			alikeToTools: func(a, b mapping.Target) bool { return a.Address() == b.Address() },
		},
		objects[mapping.AuthProfile, AuthProfile]{
			key: "authProfiles", collection: r.admin.AuthProfiles(), stated: &r.AuthProfiles, stage: 1, loosening: loosening.authProfile,
			open:  func(p *AuthProfile) (*mapping.AuthProfile, string) { return &p.AuthProfile, p.RenamedFrom },
			strip: func(p *mapping.AuthProfile) { p.Warnings = nil },
		},
		objects[access.Policy, Policy]{
			key: "policies", collection: r.admin.Policies(), stated: &r.Policies, loosening: loosening.policy,
			open: func(p *Policy) (*access.Policy, string) { return &p.Policy, p.RenamedFrom },
		},
		objects[mapping.Mapping, Mapping]{
			key: "mappings", collection: r.admin.Mappings(), stated: &r.Mappings, stage: 1, loosening: loosening.mapping,
			open:  func(m *Mapping) (*mapping.Mapping, string) { return &m.Mapping, m.RenamedFrom },
			strip: func(m *mapping.Mapping) { m.Publication = mapping.Publication{} }, complete: r.completeMapping, moreRefs: sourceRefs,
		},
		objects[clientapp.Client, Client]{
			key: "clients", collection: r.admin.Clients(), stated: &r.Clients, loosening: loosening.client,
			open:     func(c *Client) (*clientapp.Client, string) { return &c.Client, c.RenamedFrom },
			complete: completeClient, loss: "its keys are deleted with it",
			alikeToTools: func(a, b clientapp.Client) bool { return isActive(a) == isActive(b) },
		},
		objects[toolset.Toolset, Toolset]{
			key: "toolsets", collection: r.admin.Toolsets(), stated: &r.Toolsets, stage: 2, loosening: loosening.toolset,
			open:  func(t *Toolset) (*toolset.Toolset, string) { return &t.Toolset, t.RenamedFrom },
			strip: func(t *toolset.Toolset) { t.Warnings = nil }, complete: r.completeToolset, moreRefs: ruleRefs,
		},
	}
}

// A Target is a target in a manifest.
type Target struct {
	mapping.Target
	RenamedFrom string `json:"renamedFrom,omitempty"`
}

// An AuthProfile is an auth profile in a manifest.
type AuthProfile struct {
	mapping.AuthProfile
	RenamedFrom string `json:"renamedFrom,omitempty"`
}

// A Policy is a policy in a manifest.
type Policy struct {
	access.Policy
	RenamedFrom string `json:"renamedFrom,omitempty"`
}

// A Mapping is a mapping in a manifest.
type Mapping struct {
	mapping.Mapping
	RenamedFrom string `json:"renamedFrom,omitempty"`
	// Source, if nil, keeps the API that the mapping was last published with.
	Source *Source `json:"source,omitempty"`
}

// A Client is a client application in a manifest.
type Client struct {
	clientapp.Client
	RenamedFrom string `json:"renamedFrom,omitempty"`
}

// A Toolset is a toolset in a manifest.
type Toolset struct {
	toolset.Toolset
	RenamedFrom string `json:"renamedFrom,omitempty"`
}
