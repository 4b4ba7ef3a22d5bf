from django.contrib import admin

from judges.library.admin.endpoint import EndpointAdmin
from judges.library.admin.judge import JudgeAdmin
from judges.library.models import Endpoint, Judge

admin.site.register(Judge, JudgeAdmin)
admin.site.register(Endpoint, EndpointAdmin)
