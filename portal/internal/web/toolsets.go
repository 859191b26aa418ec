package web

func (s *site) routeToolsets() {}
