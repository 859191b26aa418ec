package api

// Patterns returns the method and path of each route.
func Patterns() []string {
	return each(routes(), func(r route) string { return r.method + " " + r.path })
}
