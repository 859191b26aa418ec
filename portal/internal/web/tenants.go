package web

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpgov/mcpgov/internal/shape/names"
)

// A tenantChooser is the form in the menu that narrows the section's list to a tenant.
type tenantChooser struct {
	Typed, Problem string
	// Filters are the list's, which it keeps.
	Filters url.Values
}

// tenantProblem says what is wrong with a tenant's name as it was typed, if anything. Empty stands for all.
func tenantProblem(typed string) string {
	if err := names.Slug(typed); err != nil && typed != "" {
		return err.Error()
	}
	return ""
}

// tenantFilters returns the filters of the section's list that still hold once another tenant is chosen.
func (v *visit) tenantFilters(section string) url.Values {
	filters := v.queryWithout()
	if v.r.URL.Path != "/"+section {
		list, _ := v.previousList(section)
		filters = list.query
	}
	maps.DeleteFunc(filters, func(name string, _ []string) bool {
		// "uses", "profile" and all of View as, name one tenant's objects.
		return section == "view-as" || slices.Contains([]string{"tenant", "after", "done", "uses", "profile"}, name) || strings.HasSuffix(name, "-from")
	})
	return filters
}
