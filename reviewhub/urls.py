from reviewhub.web.urls import urlpatterns as urlpatterns
