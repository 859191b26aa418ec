package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpgov/mcpgov/internal/config/txn"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/toolset"
)

const (
	// versionField has the version that a form was opened at. The forms of a key have its client's too.
	versionField, clientVersionField = "version", "client-version"
	// namedAtField is set once a form has followed a rename. It has a version at which the object had
	// the name in the form's address: at the version that it was opened at, another may have had that name.
	namedAtField = "named-at"
	// overField has the later version that the user has seen, and chosen to replace.
	overField = "over"
	// conflictChanges is how many changes a conflict shows.
	conflictChanges = 5
)

// kindsBySection returns the kinds of named object, by the first segment of their pages' paths.
func kindsBySection() map[string]txn.Kind {
	return map[string]txn.Kind{
		"targets": txn.Target, "auth-profiles": txn.AuthProfile, "policies": txn.Policy,
		"mappings": txn.Mapping, "clients": txn.Client, "toolsets": txn.Toolset,
	}
}

// subject returns the kind and the name of the object in the request's path. The name is "" if there is none.
func (v *visit) subject() (txn.Kind, string) {
	kind, ok := kindsBySection()[v.section()]
	return kind, either(ok, v.r.PathValue("name"), "")
}

func (v *visit) aboutKeys() bool { return strings.Contains(v.r.Pattern, "/keys/") }

// submittedWhole reports whether the form has the settings of its object, and asks to save them.
func (v *visit) submittedWhole() bool {
	return v.field("do") != "delete" && !strings.HasSuffix(v.r.Pattern, "/delete") && !strings.HasSuffix(v.r.Pattern, "/forget")
}

// setField replaces a value of the form.
func (v *visit) setField(name, value string) {
	v.r.Form.Set(name, value)
	v.r.PostForm.Set(name, value)
}

// findSubject points a submitted form at the object that it was opened on, whatever that is
// called now. One that has taken its name since is another object.
func (v *visit) findSubject() error {
	if !v.submitted() {
		return nil
	}
	if over := v.r.PostForm.Get(overField); over != "" {
		v.setField(versionField, over)
	}
	kind, name := v.subject()
	opened, _ := strconv.ParseInt(v.field(either(v.aboutKeys(), clientVersionField, versionField)), 10, 64)
	namedAt, _ := strconv.ParseInt(v.field(namedAtField), 10, 64)
	if name == "" || opened <= 0 {
		return nil
	}
	fate, err := v.follow(v.tenant(), kind, name, max(opened, namedAt))
	switch {
	case err != nil || fate.Name == name:
		return err
	case fate.Name == "":
		return v.subjectDeleted(fate.Deletion)
	}
	segments := strings.Split(v.r.URL.Path, "/")
	segments[3] = fate.Name // It follows the section and the tenant.
	v.r.URL = &url.URL{Path: strings.Join(segments, "/"), RawQuery: v.r.URL.RawQuery}
	v.r.SetPathValue("name", fate.Name)
	v.setField(namedAtField, strconv.FormatInt(fate.Version, 10))
	if named := !v.aboutKeys() && !strings.HasSuffix(v.r.Pattern, "/endpoint"); named && v.field("name") == name {
		v.setField("name", fate.Name) // The user has not asked for the old name back.
	}
	return nil
}

// follow finds the object that had a name at a version.
func (v *visit) follow(tenant string, kind txn.Kind, name string, version int64) (txn.Fate, error) {
	return txn.Read(v.ctx(), txn.Of(v.Gateway.Admin(v.actor, tenant)), access.Viewer, func(tx *txn.Tx) (txn.Fate, error) {
		return tx.Follow(kind, name, version)
	})
}

// subjectDeleted offers to save the form as a new object, if it holds all of one.
func (v *visit) subjectDeleted(deletion txn.Change) error {
	kind, name := v.subject()
	s := &submitError{
		Status: http.StatusNotFound, Headline: fmt.Sprintf("The %s %s has been deleted", kind, name),
		Message: fmt.Sprintf("%s deleted it at %s, after you opened it. Nothing was changed.", deletion.Actor, when(deletion.Time)),
		Look:    withQuery("changes", url.Values{"tenant": {v.tenant()}, "kind": {string(kind)}, "name": {deletion.Name}}),
	}
	edits := strings.HasSuffix(v.r.Pattern, "/{name}") || strings.HasSuffix(v.r.Pattern, "/{name}/edit")
	if edits && v.submittedWhole() && kind != txn.Mapping { // A mapping's form lacks its description.
		s.Button, s.Action = "Save it as a new "+kind.String(), tenantList(v.section()+"/new", v.tenant())
		v.setField("do", "save")
	}
	return s
}

// A conflict is what has been saved since a form was opened.
type conflict struct {
	// Changes are the latest, and History links to them all.
	Changes []changeRow
	History string
	More    bool
	// Version is the stored one, and Current the link to its form.
	Version int64
	Current string
	// Replaceable is set if the page's form "edited" can be saved over that version.
	Replaceable bool
	actor       string
}

// Own reports that the actor alone has saved, as in another tab, or by a save that had no answer.
func (c *conflict) Own() bool {
	return len(c.Changes) > 0 && !c.More && !slices.ContainsFunc(c.Changes, func(change changeRow) bool { return change.Actor != c.actor })
}

// conflict returns that of the request's form, or nil if the history does not tell of one.
func (v *visit) conflict() *conflict {
	kind, name := v.subject()
	opened, err := v.openedAt()
	if name == "" || err != nil {
		return nil
	}
	c := &conflict{Current: v.ownPage(), Replaceable: v.submittedWhole() && kind != txn.Toolset, actor: v.actor.Name}
	// The version is read first, so that replacing it replaces nothing that was not shown.
	if id := v.r.PathValue("id"); id != "" {
		key, keyErr := v.keys().Get(v.ctx(), id)
		kind, name, c.Version, err = txn.Key, name+"/"+id, key.Version, keyErr
	} else {
		c.Version, err = txn.Read(v.ctx(), txn.Of(v.admin()), access.Viewer, func(tx *txn.Tx) (int64, error) { return tx.Version(kind, name) })
	}
	changes, _, historyErr := v.admin().FindChanges(v.ctx(), toolset.ChangeQuery{Kind: toolset.Kind(kind), Name: name, Limit: conflictChanges + 1})
	if cmp.Or(err, historyErr) != nil || c.Version == opened {
		return nil // The refusal's own message is left.
	}
	changes = slices.DeleteFunc(changes, func(c toolset.Change) bool { return c.Revision <= opened })
	for _, change := range changes[:min(len(changes), conflictChanges)] {
		c.Changes = append(c.Changes, changeRow{Change: change, Tenant: v.tenant()})
	}
	c.More = len(changes) > conflictChanges
	c.History = withQuery("changes", url.Values{"tenant": {v.tenant()}, "kind": {string(kind)}, "name": {name}})
	return c
}
