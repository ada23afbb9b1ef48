from reviewhub.api import urls as api
from reviewhub.web import urls as web

urlpatterns = [*web.urlpatterns, *api.urlpatterns]
