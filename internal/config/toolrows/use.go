package toolrows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/publish"
	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// A Use is what a binding or a tool draws on, by ID, and the name of the toolset that has it.
type Use struct{ Toolset, Mapping, Target, Auth string }

// use returns the zero Use for a tool that is not included.
func (r Row) use() Use {
	if !r.Included() {
		return Use{}
	}
	return Use{r.PublisherName, r.Mapping, r.Target, r.InForce().Auth}
}

// Included reports whether the publisher includes the tool, though a republish may have turned it off.
func (r Row) Included() bool { return r.Selected || r.Method != "" }

// Refusals returns why the actor may not begin a use that was another, or the zero Use, before.
// Their paths are "mapping", "target" and "auth". An admin has none, and an object that does
// not exist is left to whoever resolved its name.
func (u Use) Refusals(tx *txn.Tx, was Use) (refusals problem.List, _ error) {
	if u == was || tx.Actor.Has(access.Admin, tx.Tenant) {
		return nil, nil
	}
	m, mappingErr := find[mapping.Mapping](tx, txn.Mapping, u.Mapping)
	target, targetErr := find[mapping.Target](tx, txn.Target, u.Target)
	profile, profileErr := find[mapping.AuthProfile](tx, txn.AuthProfile, u.Auth)
	applicant, isNew := publish.Applicant{Actor: tx.Actor, Tenant: tx.Tenant, Toolset: u.Toolset}, u.Toolset != was.Toolset
	if m != nil && isNew {
		refusals.Add("mapping", applicant.Mapping(m.Value))
	}
	if target != nil && (isNew || u.Target != was.Target) {
		refusals.Add("target", applicant.Target(target.Value))
	}
	if profile != nil {
		refusals.Add("auth", applicant.Profile(profile.Value))
	}
	return refusals, cmp.Or(mappingErr, targetErr, profileErr)
}

// Refuse adds a refusal after a preface, unless the problems have it already: one cause is said once, not for every tool.
func Refuse(problems *problem.List, path, preface string, refusal problem.Problem) {
	if !slices.ContainsFunc(*problems, func(p problem.Problem) bool { return strings.HasSuffix(p.Message, refusal.Message) }) {
		problems.Addf(path, "%s%s", preface, refusal.Message)
	}
}

// CheckUses adds a problem for each thing that a tool would begin to use, and that the actor may not give it.
func (p *Plan) CheckUses(tx *txn.Tx, problems *problem.List) error {
	for _, s := range p.steps {
		if err := checkUse(tx, s, problems); err != nil {
			return err
		}
	}
	return nil
}

func checkUse(tx *txn.Tx, s step, problems *problem.List) error {
	before, row := s.before.Value, s.after.Value
	was, is := before.use(), row.use()
	added := row.Selected && !before.Selected
	switch {
	case added:
		was = Use{}
	case !row.Included() && row.Rules.Auth != before.Rules.Auth: // Whoever includes it next may not notice.
		is = Use{Toolset: row.PublisherName, Auth: row.Rules.Auth}
	}
	refusals, err := is.Refusals(tx, was)
	for _, refusal := range refusals {
		if ownRule := refusal.Path == "auth" && row.Rules.Auth != ""; added && !ownRule {
			Refuse(problems, s.paths.Include, fmt.Sprintf("%q cannot be added, because ", row.Endpoint), refusal)
		} else {
			Refuse(problems, s.paths.Auth, "", refusal)
		}
	}
	return err
}

// MayPublish reports whether the actor could publish a tool itself, today.
func MayPublish(tx *txn.Tx, row Row) (bool, error) {
	use := row.use()
	use.Mapping = "" // Its publishers are for whoever manages it to say.
	refusals, err := use.Refusals(tx, Use{})
	return len(refusals) == 0 && tx.Manages(txn.Toolset, row.PublisherName), err
}
