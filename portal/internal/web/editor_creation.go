package web

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/mcpgov/mcpgov/internal/config/txn"
)

// draftIDField names the draft of a new toolset for as long as it is edited. A form's token lasts for one answer.
const draftIDField = "draft-id"

// A creation is the toolset that saving a draft has made. It is noted because the
// answer may be lost, and the draft then goes on being edited.
type creation struct {
	Tenant, Name string
	Version      int64
}

func (v *visit) creationKey() string {
	return fmt.Sprintf("creation/%q %s", v.actor.Name, v.field(draftIDField))
}

// noteCreation follows a save. Without the note, a further save is told that the name is taken.
func (e *editor) noteCreation(v *visit) {
	if e.DraftID == "" {
		return
	}
	stored, err := e.admin(v).Toolsets().Get(v.ctx(), e.Draft.Name)
	if err == nil {
		err = v.notes().Update(v.ctx(), v.actor.Tenant, v.creationKey(), time.Now().Add(submitLifetime), func([]byte) ([]byte, error) {
			return json.Marshal(creation{e.Tenant, stored.Name, stored.Version})
		})
	}
	if err != nil {
		v.Logger.WarnContext(v.ctx(), "mcpgov: a new toolset could not be noted for its draft", "tenant", e.Tenant, "error", err)
	}
}

// followCreation makes a new toolset's draft an edit of what an earlier save of it has made, if that still has its name.
func (e *editor) followCreation(v *visit) error {
	if e.Saved != "" || v.field(draftIDField) == "" {
		return nil
	}
	e.DraftID = v.field(draftIDField)
	note, err := v.notes().Read(v.ctx(), v.actor.Tenant, v.creationKey())
	var made creation
	if err != nil || json.Unmarshal(note, &made) != nil || made.Tenant != e.Tenant {
		return err
	}
	if fate, err := v.follow(made.Tenant, txn.Toolset, made.Name, made.Version); err != nil || fate.Name != made.Name {
		return err
	}
	e.Saved, e.Draft.Version, e.DraftID, e.Created = made.Name, made.Version, "", true
	v.r.SetPathValue("name", made.Name)
	v.setField(versionField, strconv.FormatInt(made.Version, 10))
	return nil
}
